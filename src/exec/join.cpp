#include <heddle/exec/join.hpp>

#include <algorithm>
#include <atomic>

#include <heddle/core/failure.hpp>

#include "core/platform.hpp"

namespace heddle::detail {
namespace {

/// Halves a range with `join` until the pieces are batches, so all but the running batch can be stolen.
class parallel_range {
 public:
  parallel_range(std::uint64_t largest_batch, bool is_tuned, range_function run, void* context) noexcept
      : largest_batch_{largest_batch}, is_tuned_{is_tuned}, run_{run}, context_{context} {}

  /// Each worker tunes its own batch size, since the cost of an index may vary along the range.
  void run_afresh(std::uint64_t first, std::uint64_t last) {
    pace own{this_runner, is_tuned_ ? 1 : largest_batch_, now_ticks()};
    run(first, last, own);
  }

 private:
  struct pace {
    const runner* worker;
    std::uint64_t batch;
    std::int64_t since;
  };

  void run(std::uint64_t first, std::uint64_t last, pace& own) {
    if (has_failed_.load(std::memory_order_relaxed)) return;
    if (last - first <= own.batch) {
      run_batch(first, last, own);
      return;
    }
    const std::uint64_t middle = first + ((last - first) / 2);
    const runner* const owner = own.worker;
    join([&] { run(first, middle, own); },
         [&] { this_runner == owner ? run(middle, last, own) : run_afresh(middle, last); });
  }

  void run_batch(std::uint64_t first, std::uint64_t last, pace& own) {
    constexpr std::uint64_t batch_time = 10'000;  // Nanoseconds.
    offer_switch();
    try {
      run_(context_, first, last);
    } catch (...) {
      has_failed_.store(true, std::memory_order_relaxed);
      throw;
    }
    if (!is_tuned_) return;
    const std::int64_t now = now_ticks();
    const auto taken = static_cast<std::uint64_t>(std::max<std::int64_t>(now - std::exchange(own.since, now), 1));
    own.batch =
        std::clamp<std::uint64_t>((last - first) * batch_time / taken, 1, std::min(4 * own.batch, largest_batch_));
  }

  std::uint64_t largest_batch_;
  bool is_tuned_;
  range_function run_;
  void* context_;
  std::atomic<bool> has_failed_{false};
};

}  // namespace

void report_unreceived(outcome_base& ended) noexcept {
  if (ended.error) report_error(std::move(ended.error));
}

void run_in_parallel(std::uint64_t count, std::uint64_t grain, range_function run, void* context) {
  // Costly indices that follow cheap ones share a batch, which only one worker can run. These limits bound that.
  constexpr std::uint64_t most_per_batch = 8192;
  constexpr std::uint64_t least_batches_per_worker = 32;

  const fork_site* const site = this_fork_site();
  if (site == nullptr) {
    run(context, 0, count);
    return;
  }
  const std::uint64_t share = count / (least_batches_per_worker * site->worker_count());
  parallel_range{grain != 0 ? grain : std::clamp<std::uint64_t>(share, 1, most_per_batch), grain == 0, run, context}
      .run_afresh(0, count);
}

}  // namespace heddle::detail
