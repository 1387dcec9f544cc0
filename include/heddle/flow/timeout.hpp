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

  /// After the arm is loaded. True if it has already ended.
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

inline clock::time_point deadline_of(time_span limit) noexcept { return deadline_after(limit); }
inline clock::time_point deadline_of(clock::time_point deadline) noexcept { return deadline; }

template <class T, class Limit>
class [[nodiscard("the work does not run until this is awaited")]] time_limited {
 public:
  using heddle_awaitable = void;

  time_limited(Limit limit, task<T> body) noexcept : limit_{limit}, body_{std::move(body)} {}

  class run : timed_arm {
   public:
    explicit run(time_limited& source) noexcept : source_{source} {}

    bool call(promise_base& frame) {
      timer_service& timers = current_timers();
      group_.load(*arms_, this_runner->current->bequeath(), source_.body_.release(), result_);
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

/// The timer of one wait. An operation needs no fiber of its own for that, and no timer if it ends at once.
class wait_timer : timer_entry, pinned {
 protected:
  wait_timer() = default;
  ~wait_timer() = default;

  void arm(clock::time_point deadline) noexcept {
    is_armed_ = true;
    timers_.arm(*this, deadline);
  }
  /// False if the timer has expired.
  bool disarm() noexcept { return !is_armed_ || timers_.disarm(*this); }

  /// After an expiry: gives what `take` does, which sees a cancelled task, but throws `timed_out` for `cancelled`.
  decltype(auto) take_late(auto take) {
    if (task_.interrupted) throw_withdrawn();  // Before the guard, since each clean-up makes a throw dearer.
    struct expiry_end {
      ~expiry_end() { task.state.clear_expiry(); }
      fiber& task;
    };
    const expiry_end at_exit{task_};
    try {
      return take();
    } catch (const cancelled&) {
      if (!task_.is_cancelled()) throw timed_out{};
      throw;
    }
  }

 private:
  void expire() noexcept final { task_.expire_wait(); }
  [[noreturn]] void throw_withdrawn() const;

  fiber& task_ = *this_runner->current;
  timer_service& timers_ = current_timers();
  bool is_armed_ = false;
};

/// `Held` is the operation's type, or a reference to it.
template <class Held, class Limit>
class [[nodiscard("the operation does not start until this is awaited")]] timed_operation {
  using operation_type = std::remove_reference_t<Held>;

 public:
  using heddle_awaitable = void;

  timed_operation(Limit limit, Held&& awaited) : limit_{limit}, awaited_{std::forward<Held>(awaited)} {}

  class run : wait_timer {
   public:
    explicit run(timed_operation& source)
        : limit_{source.limit_}, inner_{awaiter_for<operation_type>::get(source.awaited_)} {}

    bool await_ready() noexcept {
      if (inner_.await_ready()) return true;
      if (this_runner->pending == step::wait) arm(deadline_of(limit_));
      return false;
    }
    template <class Promise>
    void await_suspend(std::coroutine_handle<Promise> frame) noexcept {
      inner_.await_suspend(frame);
    }
    await_result<operation_type&> await_resume() {
      if (disarm()) return inner_.await_resume();
      return take_late([this]() -> decltype(auto) { return inner_.await_resume(); });
    }

   private:
    Limit limit_;
    decltype(awaiter_for<operation_type>::get(std::declval<operation_type&>())) inner_;
  };

  run awaiter() { return run{*this}; }

 private:
  Limit limit_;
  Held awaited_;
};

template <class Limit, class Work>
auto with_limit(Limit limit, Work&& work) {
  if constexpr (waits_once<std::remove_reference_t<Work>>) {
    return timed_operation<Work, Limit>{limit, std::forward<Work>(work)};
  } else {
    return time_limited<work_result<Work>, Limit>{limit, as_task(std::forward<Work>(work))};
  }
}

}  // namespace detail

/// Runs `work`, and cancels it once `limit` has passed since the await began. It then waits for the work to end: a
/// result made late is still returned, and so is an error. Otherwise it throws `timed_out`.
template <class Work>
auto with_timeout(time_span limit, Work&& work) {
  return detail::with_limit(limit, std::forward<Work>(work));
}

template <class Work, class Rep, class Period>
auto with_timeout(Work&& /*work*/, std::chrono::duration<Rep, Period> /*limit*/) {
  static_assert(detail::never<Work>, "heddle: the limit comes first; write with_timeout(limit, work)");
}

/// The same, with a point in time for the limit.
template <class Work>
auto with_deadline(clock::time_point deadline, Work&& work) {
  return detail::with_limit(deadline, std::forward<Work>(work));
}

}  // namespace heddle
