#include "core/ticker.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <heddle/core/asymmetric_fence.hpp>

#include "core/platform.hpp"
#include "core/slabs.hpp"

namespace heddle::detail {

alignas(cache_line) constinit std::atomic<std::uint32_t> current_tick{0};

namespace ticker {
namespace {

constexpr auto tick_period = std::chrono::milliseconds{2};
constexpr auto trim_period = std::chrono::seconds{1};
constexpr int ticks_per_request = 25;

constexpr std::uint32_t wants_ticks = 1;
constexpr std::uint32_t wants_trim = 2;
constexpr std::uint32_t wants_fences = 4;  // Never cleared.
alignas(cache_line) constinit std::atomic<std::uint32_t> requests{0};

void request(std::uint32_t what) noexcept {
  if ((requests.load(std::memory_order_relaxed) & what) != 0) return;
  requests.fetch_or(what, std::memory_order_relaxed);
  wake_sleepers(&requests);
}

void beat(bool promise) noexcept { current_tick.store((now() | 1U) + (promise ? 2 : 1), std::memory_order_relaxed); }

[[noreturn]] void run_ticker() noexcept {
  constexpr auto never_due = clock::time_point::max();
  auto tick_due = never_due;
  auto trim_due = never_due;
  int ticks_left = 0;
  bool has_fences = false;
  while (true) {
    const auto time = clock::now();
    if (time >= trim_due) {
      requests.fetch_and(~wants_trim, std::memory_order_relaxed);
      trim_due = trim_slabs() ? time + trim_period : never_due;
    }
    const std::uint32_t seen = requests.load(std::memory_order_relaxed);
    if ((seen & wants_fences) != 0 && !std::exchange(has_fences, true)) {
      beat(false);  // It takes longer than a tick.
      ticks_left = 0;
      tick_due = never_due;
      prepare_heavy_fences();
      continue;
    }
    if ((seen & wants_trim) != 0) trim_due = std::min(trim_due, time + trim_period);
    if (ticks_left == 0 ? (seen & wants_ticks) != 0 : time >= tick_due) {
      if (ticks_left <= 1 && (seen & wants_ticks) != 0) {
        requests.fetch_and(~wants_ticks, std::memory_order_relaxed);
        ticks_left = ticks_per_request + 1;
      }
      beat(--ticks_left != 0);
      tick_due = ticks_left != 0 ? time + tick_period : never_due;
      continue;
    }
    sleep_on(requests, seen, std::min(tick_due, trim_due));
  }
}

}  // namespace

void ensure_running() noexcept {
  static constinit std::atomic<std::uint32_t> started_in{~0U};
  // A child inherits its parent's promise, but not the thread that would keep it.
  start_once_per_process(started_in, "heddle-tick", [] { beat(false); }, run_ticker);
}

void request_trim() noexcept { request(wants_trim); }

void request_fences() noexcept { request(wants_fences); }

void demand::review(std::int64_t time) noexcept {
  const auto tick_periods = static_cast<std::int64_t>(events_ / dense_events);
  if (time - since_ < tick_periods * ticks_of(tick_period)) request(wants_ticks);
  since_ = time;
  events_ = 0;
}

}  // namespace ticker
}  // namespace heddle::detail
