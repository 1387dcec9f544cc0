#pragma once

#include <heddle/core/clock.hpp>
#include <heddle/core/intrusive_list.hpp>

namespace heddle::detail {

class executor_core;

/// An intrusive timer. Whoever arms it keeps it alive until it has expired or been disarmed.
class timer_entry : public list_link {
 public:
  /// Runs under the timers' lock, so it may wake, cancel or post, but neither arm, disarm nor run a user's code.
  virtual void expire() noexcept = 0;

  /// Asked under the lock. True promises a `discard`. An entry that a task waits for stays: the task is cancelled
  /// instead.
  [[nodiscard]] virtual bool leaves_with(const executor_core& /*stopping*/) noexcept { return false; }
  /// Called in place of `expire`, outside the lock, on an entry that left with its executor.
  virtual void discard() noexcept {}

  [[nodiscard]] clock::time_point deadline() const noexcept { return deadline_; }

 protected:
  timer_entry() = default;
  timer_entry(const timer_entry&) = default;
  ~timer_entry() = default;

  void set_deadline(clock::time_point deadline) noexcept { deadline_ = deadline; }

 private:
  friend class timer_service;

  clock::time_point deadline_;
};

/// An executor's timers. Any thread may use them.
class timer_service {
 public:
  void arm(timer_entry& entry, clock::time_point deadline) noexcept {
    entry.deadline_ = deadline;
    insert(entry);
  }

  /// False if the entry is not armed. Once this returns, the entry's `expire` is not running.
  virtual bool disarm(timer_entry& entry) noexcept = 0;

  /// Removes and discards the entries that leave with `stopping`.
  virtual void discard_for(const executor_core& stopping) noexcept = 0;

 protected:
  ~timer_service() = default;

  virtual void insert(timer_entry& entry) noexcept = 0;
};

/// A time at least `delay` from now, and a few microseconds more at most. It is cheaper than reading the clock.
clock::time_point deadline_after(time_span delay) noexcept;

/// The timers of the executor that the caller runs on. Throws if their thread cannot be started.
timer_service& current_timers();

}  // namespace heddle::detail
