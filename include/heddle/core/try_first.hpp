#pragma once

#include <heddle/core/task.hpp>

namespace heddle {

namespace detail {

/// Whether the running task may go straight on with an operation that ends at once.
[[gnu::always_inline]] inline bool may_hurry() noexcept {
  runner& here = *this_runner;
  return here.spend() && !here.current->is_cancelled();
}

/// For an operation with a `bool try_now()`: when that succeeds, the operation is never bound to the task.
template <class Operation>
struct quick_awaiter_for {
  class awaiter : pinned {
   public:
    explicit awaiter(Operation& awaited) noexcept : awaited_{awaited} {}
    ~awaiter() {}  // NOLINT(modernize-use-equals-default): the union forbids it.

    [[gnu::always_inline]] bool await_ready() noexcept {
      if (may_hurry() && awaited_.try_now()) [[likely]] {
        return was_quick_ = true;
      }
      return start();
    }
    template <class Promise>
    void await_suspend(std::coroutine_handle<Promise> frame) noexcept {
      slow_.await_suspend(frame);
    }
    [[gnu::always_inline]] decltype(auto) await_resume() {
      if (!was_quick_) [[unlikely]] {
        finish();
      }
      return awaited_.result();
    }

   private:
    [[gnu::noinline]] bool start() noexcept {
      was_quick_ = false;
      return (::new (&slow_) operation_attempt<Operation>{awaited_})->await_ready();
    }
    void finish() {
      if (!operation_attempt<Operation>{std::move(slow_)}.await_resume()) throw_cancelled();
    }

    Operation& awaited_;
    bool was_quick_;
    union {
      operation_attempt<Operation> slow_;  // Made by `start`, and left with nothing to destroy by `finish`.
    };
  };

  static awaiter get(Operation& awaited) noexcept { return awaiter{awaited}; }
  static awaiter get(Operation&& awaited) noexcept { return awaiter{awaited}; }
};

}  // namespace detail

/// A base for an awaitable that usually succeeds at once, and otherwise needs more than one wait. `Derived` has:
///
/// - `bool try_now()`: true if it is done. It is skipped in a task that is cancelled or has used up its time slice, so
///   a task never gives way between succeeding here and going on.
/// - `task<> wait()`: does it the long way, heeding cancellation.
/// - `T result()`: what `co_await` gives.
template <class Derived>
class try_first {
 public:
  using heddle_awaitable = void;

  class attempt : detail::pinned {
   public:
    explicit attempt(Derived& awaited) noexcept : awaited_{awaited} {}
    ~attempt() {}  // NOLINT(modernize-use-equals-default): the union forbids it.

    [[gnu::always_inline]] bool call(detail::promise_base& caller) {
      if (detail::may_hurry() && awaited_.try_now()) [[likely]] {
        return true;
      }
      return wait(caller);
    }
    [[gnu::always_inline]] decltype(auto) await_resume() {
      if (has_waited_) [[unlikely]] {
        waited_.take();
      }
      return awaited_.result();
    }

   private:
    [[gnu::noinline]] bool wait(detail::promise_base& caller) {
      has_waited_ = true;
      return awaited_.wait().run_into(*::new (&waited_) detail::outcome<void>).call(caller);
    }

    Derived& awaited_;
    bool has_waited_ = false;
    union {
      detail::outcome<void> waited_;  // Made by `wait`, and left with nothing to destroy by `take`.
    };
  };

  attempt awaiter() noexcept { return attempt{static_cast<Derived&>(*this)}; }

 private:
  friend Derived;
  try_first() = default;
};

}  // namespace heddle
