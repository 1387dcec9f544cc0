// What the machine gives to threads with no scheduler between them.
#include <array>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#include <heddle/core/spin_lock.hpp>

#include "floor/sides.hpp"
#include "pool/fork_join.hpp"

namespace bench::bare {
namespace {

/// A `Forker` of plain calls.
struct in_turn {
  explicit in_turn(std::size_t /*threads*/) {}
  static auto run(auto function) { return function(); }
  static auto both(auto first, auto second) { return std::pair{first(), second()}; }
  static void each(std::size_t count, auto function) {
    for (std::size_t i = 0; i < count; ++i) function(i);
  }
};

/// The cost of an operation with the threads' rates added up.
double side_by_side(pool_sampler* take, effort amount, std::size_t threads) {
  std::vector<std::future<double>> costs(threads);
  for (auto& cost : costs) cost = std::async(std::launch::async, take, amount, 1);
  double rate = 0;
  for (auto& cost : costs) rate += 1 / cost.get();
  return 1 / rate;
}

constexpr std::size_t in_flight = 64;

struct alignas(64) trip {
  std::size_t count = 0;
};

/// Takes posts from any thread, at one atomic operation each. Its reader never sleeps, and it never fills.
class mailbox {
 public:
  void post(trip& sent) {
    const heddle::spin_lock::guard guard{lock_};
    slots_[written_ % slots_.size()] = &sent;
    published_.store(++written_, std::memory_order_release);
  }

  /// Passes `count` posts to `handle`, in batches.
  void serve(std::size_t count, auto handle) {
    for (const std::size_t end = read_ + count; read_ != end;) {
      const std::size_t seen = published_.load(std::memory_order_acquire);
      for (std::size_t at = read_; at != seen; ++at) heddle::detail::prefetch_to_write(slots_[at % slots_.size()]);
      for (; read_ != seen; ++read_) handle(*slots_[read_ % slots_.size()]);
    }
  }

 private:
  alignas(64) heddle::spin_lock lock_;
  std::size_t written_ = 0;
  alignas(64) std::atomic<std::size_t> published_{0};
  alignas(64) std::size_t read_ = 0;
  alignas(64) std::array<trip*, 16 * in_flight> slots_{};
};

}  // namespace

double queens(effort amount, std::size_t threads) {
  return side_by_side(fork_join::queens_row<in_turn>, amount, threads);
}
double matmul(effort amount, std::size_t threads) {
  return side_by_side(fork_join::matmul_row<in_turn>, amount, threads);
}

double offload(effort amount) {
  const std::size_t times = amount.count(5'000);
  return warm_nanoseconds_each(in_flight * times, [&] {
    mailbox requests;
    mailbox replies;
    std::array<trip, in_flight> trips;
    for (trip& each : trips) requests.post(each);
    std::jthread pool{[&] {
      requests.serve(in_flight * times, [&](trip& asked) {
        ++asked.count;
        replies.post(asked);
      });
    }};
    replies.serve(in_flight * times, [&](trip& answered) {
      if (answered.count != times) requests.post(answered);
    });
    pool.join();
    for (const trip& each : trips) expect(each.count == times, "each trip is made once");
  });
}

}  // namespace bench::bare
