#pragma once

#include <heddle/core/task.hpp>

namespace heddle {

namespace detail {

/// Whether the running task may go straight on with an operation that ends at once.
[[gnu::always_inline]] inline bool may_hurry() noexcept {
  runner& here = *this_runner;
  return here.spend() && usually(!here.current->is_cancelled());
}

/// Awaits what `defers_operation`. `Awaited` has a `bool try_in_hurry()`, which first asks `may_hurry`, and a
/// `result(bool is_done)`; its operation has an `is_done`.
template <class Awaited>
class quick_awaiter : pinned {
  using operation_type = typename Awaited::deferred_operation;

 public:
  explicit quick_awaiter(Awaited& awaited) noexcept : awaited_{awaited} {}
  ~quick_awaiter() {}  // NOLINT(modernize-use-equals-default): the union forbids it.

  [[gnu::always_inline]] bool await_ready() noexcept {
    if (usually(awaited_.try_in_hurry())) return was_quick_ = true;
    return start();
  }
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> frame) noexcept {
    slow_.attempt.await_suspend(frame);
  }
  [[gnu::always_inline]] decltype(auto) await_resume() { return awaited_.result(usually(was_quick_) || finish()); }

 private:
  struct long_way {
    operation_type made;
    operation_attempt<operation_type> attempt{made};
  };

  [[gnu::noinline]] bool start() noexcept {
    was_quick_ = false;
    return (::new (&slow_) long_way{operation_type{awaited_}})->attempt.await_ready();
  }
  bool finish() {
    if (!operation_attempt<operation_type>{std::move(slow_.attempt)}.await_resume()) throw_cancelled();
    return slow_.made.is_done;
  }

  Awaited& awaited_;
  bool was_quick_;
  union {
    long_way slow_;  // Made by `start`, and left with nothing to destroy by `finish`.
  };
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
      Derived& awaited = awaited_;  // Before any atomic operation, after which it would be loaded again.
      if (detail::may_hurry() && detail::usually(awaited.try_now())) return was_quick_ = true;
      return wait(caller);
    }
    [[gnu::always_inline]] decltype(auto) await_resume() {
      if (!detail::usually(was_quick_)) waited_.take();
      return awaited_.result();
    }

   private:
    [[gnu::noinline]] bool wait(detail::promise_base& caller) {
      was_quick_ = false;
      return awaited_.wait().run_into(*::new (&waited_) detail::outcome<void>).call(caller);
    }

    Derived& awaited_;
    bool was_quick_;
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
