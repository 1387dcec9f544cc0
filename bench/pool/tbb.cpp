#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <array>
#include <cstdint>
#include <numeric>
#include <utility>

#include "pool/fork_join.hpp"
#include "pool/sides.hpp"

namespace bench::tbb_pool {
namespace {

/// The calling thread is one of the arena's.
class arena {
 public:
  explicit arena(std::size_t threads) : arena_{static_cast<int>(threads)} {}

  auto run(auto function) { return arena_.execute(function); }

  static auto both(auto first, auto second) {
    std::pair<decltype(first()), decltype(second())> results;
    tbb::parallel_invoke([&] { results.first = first(); }, [&] { results.second = second(); });
    return results;
  }

  static void each(std::size_t count, auto function) { tbb::parallel_for(std::size_t{0}, count, function); }

 private:
  tbb::task_arena arena_;
};

std::uint64_t skynet_node(std::uint64_t first, std::uint64_t leaves) {
  if (leaves == 1) return first;
  std::array<std::uint64_t, fork_join::skynet_fan_out> sums{};
  const auto child = [&sums, first, each = leaves / sums.size()](std::size_t index) {
    return [=, &sums] { sums[index] = skynet_node(first + (index * each), each); };
  };
  tbb::task_group children;
  for (std::size_t index = 1; index < sums.size(); ++index) children.run(child(index));
  children.run_and_wait(child(0));
  return std::reduce(sums.begin(), sums.end());
}

}  // namespace

double skynet(effort amount, std::size_t threads) {
  arena pool{threads};
  return fork_join::time_skynet(amount,
                                [&](std::uint64_t leaves) { return pool.run([=] { return skynet_node(0, leaves); }); });
}

double fib(effort amount, std::size_t threads) { return fork_join::fib_row<arena>(amount, threads); }
double queens(effort amount, std::size_t threads) { return fork_join::queens_row<arena>(amount, threads); }
double matmul(effort amount, std::size_t threads) { return fork_join::matmul_row<arena>(amount, threads); }
double tree(effort amount, std::size_t threads) { return fork_join::tree_row<arena>(amount, threads); }

}  // namespace bench::tbb_pool
