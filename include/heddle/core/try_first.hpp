#pragma once

#include <heddle/core/task.hpp>

namespace heddle {

namespace detail {

/// Whether the running task may go straight on with an operation that ends at once.
inline bool may_hurry() noexcept {
  runner& here = *this_runner;
  return here.spend() && !here.current->is_cancelled();
}

/// For an operation with a `bool try_now()`: when that succeeds, the operation is never bound to the task.
template <class Operation>
struct quick_awaiter_for {
  struct awaiter : operation_awaiter<Operation> {
    using operation_awaiter<Operation>::operation_awaiter;

    [[gnu::always_inline]] bool await_ready() noexcept {
      was_quick = may_hurry() && this->awaited_.try_now();
      return was_quick || start();
    }
    decltype(auto) await_resume() {
      return was_quick ? this->awaited_.result() : operation_awaiter<Operation>::await_resume();
    }
    [[gnu::noinline]] bool start() noexcept { return operation_awaiter<Operation>::await_ready(); }

    bool was_quick = false;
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

  class attempt : public detail::task_awaiter<attempt> {
   public:
    explicit attempt(Derived& awaited) noexcept : awaited_{awaited} {}

    bool await_ready() { return detail::may_hurry() && awaited_.try_now(); }
    bool suspend(detail::promise_base& caller) { return awaited_.wait().run_into(waited_).suspend(caller); }
    decltype(auto) await_resume() {
      if (waited_.state != detail::ending::none) waited_.take();
      return awaited_.result();
    }

   private:
    Derived& awaited_;
    detail::outcome<void> waited_;
  };

  attempt awaiter() noexcept { return attempt{static_cast<Derived&>(*this)}; }

 private:
  friend Derived;
  try_first() = default;
};

}  // namespace heddle
