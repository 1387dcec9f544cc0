#include <heddle/heddle.hpp>

#include <cstdint>
#include <tuple>
#include <utility>

#include "pool/fork_join.hpp"
#include "pool/scheduling.hpp"
#include "pool/sides.hpp"

namespace bench::heddle_pool {
namespace {

using heddle::task;

class workers {
 public:
  explicit workers(std::size_t threads) : pool_{"bench", {.threads = threads}} {}

  template <class Work>
  auto run(Work work) {
    return heddle::block_on(pool_, std::move(work));
  }
  static auto both(auto first, auto second) { return heddle::join(first, second); }
  static void each(std::size_t count, auto function) { heddle::parallel_for(0, count, function); }

  void post(auto function) { pool_.post("bench.post", std::move(function)); }
  void post_low(auto function) { pool_.post("bench.low", std::move(function), heddle::priority::low); }
  void post_high(auto function) { pool_.post("bench.high", std::move(function), heddle::priority::high); }
  void spawn_caller(auto function) { heddle::spawn(pool_, call(function)); }
  void spawn_yielder(std::size_t times, auto report) { heddle::spawn(pool_, keep_yielding(times, report)); }

 private:
  static task<> call(auto function) {
    function();
    co_return;
  }

  static task<> keep_yielding(std::size_t times, auto report) {
    std::size_t count = 0;
    for (; count < times; ++count) co_await heddle::yield();
    report(count);
  }

  heddle::pool pool_;
};

class offloader {
 public:
  explicit offloader(std::size_t threads) : pool_{"bench", {.threads = threads}} {}

  void spawn_client(std::size_t times, auto report) { heddle::spawn(loop_, keep_offloading(times, report)); }

 private:
  task<> keep_offloading(std::size_t times, auto report) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < times; ++i) count = co_await heddle::on(pool_, [count] { return count + 1; });
    report(count);
  }

  heddle::pool pool_;
  heddle::loop loop_{"client"};
};

task<std::uint64_t> fib_task(unsigned n) {
  if (n < 2) co_return n;
  const auto [left, right] = co_await heddle::when_all(fib_task(n - 1), fib_task(n - 2));
  co_return left + right;
}

task<std::uint64_t> skynet_task(std::uint64_t first, std::uint64_t leaves);

template <std::size_t... Child>
auto skynet_children(std::uint64_t first, std::uint64_t leaves_each, std::index_sequence<Child...> /*children*/) {
  return heddle::when_all(skynet_task(first + (Child * leaves_each), leaves_each)...);
}

task<std::uint64_t> skynet_task(std::uint64_t first, std::uint64_t leaves) {
  using fork_join::skynet_fan_out;
  if (leaves == 1) co_return first;
  const auto sums =
      co_await skynet_children(first, leaves / skynet_fan_out, std::make_index_sequence<skynet_fan_out>{});
  co_return std::apply([](auto... sum) { return (sum + ...); }, sums);
}

}  // namespace

double fib(effort amount, std::size_t threads) {
  workers pool{threads};
  return fork_join::time_fib(amount, [&](unsigned n) { return pool.run(fib_task(n)); });
}

double skynet(effort amount, std::size_t threads) {
  workers pool{threads};
  return fork_join::time_skynet(amount, [&](std::uint64_t leaves) { return pool.run(skynet_task(0, leaves)); });
}

double join(effort amount, std::size_t threads) { return fork_join::fib_row<workers>(amount, threads); }
double queens(effort amount, std::size_t threads) { return fork_join::queens_row<workers>(amount, threads); }
double matmul(effort amount, std::size_t threads) { return fork_join::matmul_row<workers>(amount, threads); }
double tree(effort amount, std::size_t threads) { return fork_join::tree_row<workers>(amount, threads); }
double spawn(effort amount, std::size_t threads) { return scheduling::spawn<workers>(amount, threads); }
double yield(effort amount, std::size_t threads) { return scheduling::yield<workers>(amount, threads); }
double offload(effort amount, std::size_t threads) { return scheduling::offload<offloader>(amount, threads); }
double priority(effort amount, std::size_t threads) { return scheduling::priority<workers>(amount, threads); }

}  // namespace bench::heddle_pool
