#pragma once

#include <chrono>
#include <utility>

#include <heddle/core/arm_group.hpp>
#include <heddle/core/timer_entry.hpp>
#include <heddle/core/work.hpp>

namespace heddle {
namespace detail {

/// Runs one task on a fiber of its own, which a timer cancels.
class timed_arm : timer_entry, pinned {
 protected:
  timed_arm() noexcept {}  // NOLINT(modernize-use-equals-default): the union forbids it.
  ~timed_arm() = default;

  /// After the arm is loaded. False if it has already ended.
  bool fork(promise_base& parent, timer_service& timers, clock::time_point deadline) noexcept;
  /// Disarms the timer. Throws `timed_out` if it was the timer that kept the arm from making a result.
  void finish();

  union {          // Left raw until it is loaded.
    arm arms_[1];  // NOLINT(modernize-avoid-c-arrays)
  };
  arm_group group_{*this_runner->current, arms_, arm_group::policy::all};

 private:
  void expire() noexcept final { arms_->cancel(); }

  timer_service* timers_ = nullptr;
};

inline clock::time_point deadline_of(time_span limit) noexcept { return limit.after(clock::now()); }
inline clock::time_point deadline_of(clock::time_point deadline) noexcept { return deadline; }

template <class T, class Limit>
class [[nodiscard("the work does not run until this is awaited")]] time_limited {
 public:
  using heddle_awaitable = void;

  time_limited(Limit limit, task<T> body) noexcept : limit_{limit}, body_{std::move(body)} {}

  class run : public task_awaiter<run>, timed_arm {
   public:
    explicit run(time_limited& source) noexcept : source_{source} {}

    bool suspend(promise_base& frame) {
      timer_service& timers = current_timers();
      group_.load(*arms_, this_runner->current->for_arms(), source_.body_.release(), result_);
      return fork(frame, timers, deadline_of(source_.limit_));
    }

    T await_resume() {
      finish();
      return result_.take();
    }

   private:
    time_limited& source_;
    outcome<T> result_;
  };

  run awaiter() noexcept { return run{*this}; }

 private:
  Limit limit_;
  task<T> body_;
};

}  // namespace detail

/// Runs `work`, and cancels it once `limit` has passed since the await began. It then waits for the work to end: a
/// result made late is still returned, and so is an error. Otherwise it throws `timed_out`.
template <class Work>
auto with_timeout(time_span limit, Work&& work) {
  return detail::time_limited<detail::work_result<Work>, time_span>{limit, detail::as_task(std::forward<Work>(work))};
}

/// The same, with a point in time for the limit.
template <class Work>
auto with_deadline(clock::time_point deadline, Work&& work) {
  return detail::time_limited<detail::work_result<Work>, clock::time_point>{deadline,
                                                                            detail::as_task(std::forward<Work>(work))};
}

}  // namespace heddle
