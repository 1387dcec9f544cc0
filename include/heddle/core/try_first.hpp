#pragma once

#include <heddle/core/task.hpp>

namespace heddle {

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

    bool await_ready() {
      detail::runner& here = *detail::this_runner;
      return here.spend() && !here.current->is_cancelled() && awaited_.try_now();
    }
    void suspend(detail::promise_base& caller) { awaited_.wait().run_into(waited_).suspend(caller); }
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
