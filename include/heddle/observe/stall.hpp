#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heddle/core/clock.hpp>
#include <heddle/core/failure.hpp>

namespace heddle {

/// What a stalled thread was found doing.
enum class stall_cause : std::uint8_t {
  computing,
  blocked,
  starved,  ///< Ready to run, but the system gave it little processor time.
};

/// A handler, or a task between two awaits, that has held a loop or a pool's worker past the threshold.
struct stall {
  std::string executor;
  std::string handler;
  int thread_id = 0;  ///< As in /proc, top and GDB.
  std::chrono::system_clock::time_point noticed_at;
  std::chrono::nanoseconds elapsed{};  ///< Until it was noticed.
  stall_cause cause = stall_cause::computing;
  std::string system_call;  ///< Empty unless it is blocked in one.
  std::string advice;       ///< What to do instead.
  /// Innermost first, each as "function at file:line", or without debug information "function in binary+offset".
  /// Empty if the run ended before it could be taken.
  std::vector<std::string> frames;
  std::string backtrace;  ///< The frames, a line each.
};

[[nodiscard]] std::string_view to_string(stall_cause cause) noexcept;
/// The report as it goes to standard error.
[[nodiscard]] std::string to_string(const stall& report);

namespace detail {
subscription subscribe_to_stalls(std::unique_ptr<subscriber> callback);
}

/// Calls `fn(const stall&)` once for each stall, without waiting for it to end, on a thread of the watchdog's, one call
/// at a time. While nothing is subscribed, reports go to standard error, rate-limited.
template <class Fn>
subscription on_stall(Fn fn) {
  return detail::subscribe_to_stalls(std::make_unique<detail::subscriber_calling<stall, Fn>>(std::move(fn)));
}

/// For the whole process; 100 ms until it is set. Any thread.
[[nodiscard]] std::chrono::nanoseconds stall_threshold() noexcept;
/// Applies at once, to runs under way too. Throws `std::invalid_argument` for less than a millisecond. Any thread.
void set_stall_threshold(time_span threshold);

/// The latest 64 reports, oldest first, whoever received them. `executor_stats` has the counts, and who is stuck now.
[[nodiscard]] std::vector<stall> recent_stalls();

}  // namespace heddle
