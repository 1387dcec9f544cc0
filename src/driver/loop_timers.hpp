#pragma once

#include <atomic>

#include "core/locked_timers.hpp"
#include "driver/inbox.hpp"
#include "driver/timer_wheel.hpp"

namespace heddle::detail {

/// A loop's timers. Any thread may arm and disarm them; the loop's thread expires them.
class loop_timers final : public locked_timers {
 public:
  loop_timers(const executor_core& owner, inbox& alarm) noexcept : owner_{owner}, alarm_{alarm} {}

  void discard_for(const executor_core& stopping) noexcept override;

  /// Nothing is due before this. Whoever brings it forward from another thread interrupts the loop afterwards.
  [[nodiscard]] clock::time_point next_due() const noexcept { return next_due_.load(std::memory_order_relaxed); }

  void expire(clock::time_point now) noexcept {
    if (now >= next_due()) advance(now);
  }

 private:
  void insert(timer_entry& entry) noexcept override;
  void advance(clock::time_point now) noexcept;

  const executor_core& owner_;
  inbox& alarm_;
  std::atomic<clock::time_point> next_due_{clock::time_point::max()};
  timer_wheel wheel_{clock::now()};
};

}  // namespace heddle::detail
