#pragma once

#include <chrono>

#include <heddle/core/clock.hpp>
#include <heddle/core/operation.hpp>
#include <heddle/core/timer_entry.hpp>

namespace heddle {

/// A wait for a point in time. Never early. Cancellation ends it at once.
class [[nodiscard("nothing sleeps until this is awaited")]] sleep_operation : public operation,
                                                                              protected detail::timer_entry {
 public:
  explicit sleep_operation(clock::time_point deadline) noexcept { set_deadline(deadline); }

  bool start();
  bool withdraw() noexcept override;
  void result() const noexcept {}

 protected:
  bool begin(bool is_due);
  void expire() noexcept override;
};

/// A sleep that counts from when it is awaited.
class [[nodiscard("nothing sleeps until this is awaited")]] delay_operation : public sleep_operation {
 public:
  explicit delay_operation(time_span delay) noexcept : sleep_operation{clock::time_point{}}, delay_{delay} {}
  bool start();

 private:
  time_span delay_;
};

/// Suspends the task for at least `delay`. Even with none, other work gets a turn.
inline delay_operation sleep_for(time_span delay) noexcept { return delay_operation{delay}; }

template <class Duration>
sleep_operation sleep_until(std::chrono::time_point<std::chrono::steady_clock, Duration> deadline) noexcept {
  return sleep_operation{clock::time_point{time_span{deadline.time_since_epoch()}.get()}};
}

/// The operation that `yield` returns.
struct [[nodiscard("nothing yields until this is awaited")]] yield_operation : detail::task_awaiter<yield_operation> {
  using heddle_awaitable = void;

  yield_operation awaiter() const noexcept { return *this; }
  void suspend(detail::promise_base& frame) noexcept { detail::this_runner->suspend(frame, detail::step::yield); }
  void await_resume() { detail::throw_if_cancelled(); }
};

/// Sends the task to the back of its executor's queue. Throws `cancelled` if it has been.
inline yield_operation yield() noexcept { return {}; }

/// The operation that `checkpoint` returns.
struct [[nodiscard("nothing is checked until this is awaited")]] checkpoint_operation
    : detail::task_awaiter<checkpoint_operation> {
  using heddle_awaitable = void;

  checkpoint_operation awaiter() const noexcept { return *this; }
  bool await_ready() noexcept { return detail::this_runner->spend(); }
  void suspend(detail::promise_base& frame) noexcept { detail::this_runner->next = &frame; }
  void await_resume() { detail::throw_if_cancelled(); }
};

/// For long computations: gives way only if the task's time slice is used up. Throws `cancelled` if it has been.
inline checkpoint_operation checkpoint() noexcept { return {}; }

/// Ticks at a fixed rate, first one period after it is made. After a stall one tick comes at once, and the next a
/// whole period later. For one task at a time.
class interval {
 public:
  /// Throws `std::invalid_argument` unless the period is positive.
  explicit interval(time_span period);

  class [[nodiscard("nothing waits until this is awaited")]] tick : public sleep_operation {
   public:
    explicit tick(interval& owner) noexcept : sleep_operation{owner.due_}, owner_{owner} {}
    bool start();
    void result() noexcept;

   private:
    interval& owner_;
  };

  /// A cancelled wait does not use up its tick.
  tick next() noexcept { return tick{*this}; }

 private:
  time_span period_;
  clock::time_point due_;
};

namespace detail {
/// When the tick after the one due at `due` is, if that one happened at `now`.
clock::time_point next_tick(clock::time_point due, clock::time_point now, time_span period) noexcept;
/// Throws `std::invalid_argument`, naming `user`, unless `period` is positive.
time_span checked_period(time_span period, const char* user);
}  // namespace detail

}  // namespace heddle
