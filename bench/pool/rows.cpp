#include <fmt/core.h>

#include <initializer_list>
#include <string_view>

#include "pool/sides.hpp"

namespace bench {

std::vector<row> pool_rows() {
  std::vector<row> rows;
  const auto add = [&](std::string_view name, std::initializer_list<std::size_t> sizes, const char* unit,
                       pool_sampler* heddle, const char* peer_name, pool_sampler* peer, double times) {
    for (const std::size_t threads : sizes) {
      rows.push_back({fmt::format("{}-{}", name, threads), unit, on_threads(threads, heddle), peer_name,
                      on_threads(threads, peer), times_better(times)});
    }
  };
  const auto add_uneven = [&](std::string_view work, const char* unit, pool_sampler* heddle, pool_sampler* peer) {
    add(fmt::format("uneven-{}", work), {1, 2}, unit, heddle, "oneTBB", peer, 1);
    rows.push_back({fmt::format("uneven-{}-gain", work), unit, on_threads(2, heddle), "one thread",
                    on_threads(1, heddle), times_better(1.9)});
  };

  add("fib", {1, 2}, "ns/call", heddle_pool::fib, "oneTBB", tbb_pool::fib, 6);
  add("skynet", {1, 2}, "ns/node", heddle_pool::skynet, "oneTBB", tbb_pool::skynet, 3.5);
  add("join", {2}, "ns/call", heddle_pool::join, "oneTBB", tbb_pool::fib, 10);
  add_uneven("queens", "ns/solution", heddle_pool::queens, tbb_pool::queens);
  add_uneven("matmul", "ns/row", heddle_pool::matmul, tbb_pool::matmul);
  add_uneven("tree", "ns/leaf", heddle_pool::tree, tbb_pool::tree);
  add("pool-spawn", {1, 2}, "ns/task", heddle_pool::spawn, "Asio", asio_pool::spawn, 10);
  add("pool-yield", {1, 2}, "ns/yield", heddle_pool::yield, "Asio", asio_pool::yield, 6);
  add("offload", {1}, "ns/trip", heddle_pool::offload, "Asio", asio_pool::offload, 4);
  add("priority", {2}, "us at p99", heddle_pool::priority, "Asio (FIFO)", asio_pool::priority, 100);
  return rows;
}

}  // namespace bench
