#pragma once

#include <concepts>
#include <coroutine>
#include <source_location>
#include <type_traits>
#include <utility>

#include <heddle/core/allocator.hpp>
#include <heddle/core/outcome.hpp>
#include <heddle/core/runner.hpp>

namespace heddle::detail {

/// Specialised, with a static `get`, for each kind of thing that a task can await.
template <class Awaited>
struct awaiter_for;

struct promise_base;

/// Awaits what runs other frames on the spot. `Call` has `await_resume`, and `bool call(promise_base& caller)`, which
/// is false once it has told the worker how to go on, and the caller must suspend.
///
/// An `await_suspend` that gives `bool` would say the same, but GCC then resumes through the frame's dispatch, and no
/// longer inlines the start of any coroutine with such an await.
template <class Call>
struct call_awaiter {
  [[gnu::always_inline]] bool await_ready() { return callee.call(caller); }
  void await_suspend(std::coroutine_handle<> /*frame*/) noexcept {}
  [[gnu::always_inline]] decltype(auto) await_resume() { return callee.await_resume(); }

  Call callee;
  promise_base& caller;
};

struct promise_base : block_allocated {
  std::suspend_always initial_suspend() noexcept { return {}; }

  std::suspend_never final_suspend() noexcept {
    this_runner->next = result->caller;
    return {};
  }

  template <class Awaited>
  [[gnu::always_inline]] auto await_transform(Awaited&& awaited,
                                              std::source_location where = std::source_location::current()) {
    site = where;
    using source = awaiter_for<std::remove_cvref_t<Awaited>>;
    using awaiter = decltype(source::get(std::forward<Awaited>(awaited)));
    if constexpr (requires(awaiter made) { made.call(*this); }) {
      return call_awaiter<awaiter>{source::get(std::forward<Awaited>(awaited)), *this};
    } else {
      return source::get(std::forward<Awaited>(awaited));
    }
  }

  // No promise adds data to this base, so each lies at the same place in its frame.
  std::coroutine_handle<> handle() noexcept { return std::coroutine_handle<promise_base>::from_promise(*this); }

  /// Ends a task that has not started as cancelled. False, and nothing is done, if it has started or is essential.
  bool refuse() noexcept {
    if (site.line() != 0) return false;
    result->state = ending::cancelled;
    handle().destroy();
    return true;
  }

  outcome_base* result = nullptr;  ///< Set when the task starts. `result->caller` is the parent link.
  std::source_location site;       ///< The latest `co_await`. Empty before the first, except in `essential` tasks.
};

template <class T>
struct promise_returning : promise_base {
  template <class Value = T>
    requires std::convertible_to<Value, T>
  void return_value(Value&& value) {
    static_cast<outcome<T>*>(result)->set(std::forward<Value>(value));
  }
};

template <>
struct promise_returning<void> : promise_base {
  void return_void() noexcept { result->state = ending::value; }
};

/// A base for awaiters: `Derived::suspend` receives the awaiting task's promise.
template <class Derived>
struct task_awaiter {
  bool await_ready() noexcept { return false; }

  template <class Promise>
  [[gnu::always_inline]] void await_suspend(std::coroutine_handle<Promise> frame) {
    static_cast<Derived*>(this)->suspend(frame.promise());
  }
};

/// Types with a member `awaiter()` supply their own.
template <class Awaited>
concept has_own_awaiter = requires { typename Awaited::heddle_awaitable; };

template <has_own_awaiter Awaited>
struct awaiter_for<Awaited> {
  [[gnu::always_inline]] static auto get(Awaited& awaited) { return awaited.awaiter(); }
  [[gnu::always_inline]] static auto get(Awaited&& awaited) { return awaited.awaiter(); }
};

/// Awaiting this ends the task with the error or cancellation in `cause`, without the cost of a throw.
struct end_like : task_awaiter<end_like> {
  using heddle_awaitable = void;

  end_like() noexcept = default;
  explicit end_like(outcome_base& cause) noexcept : error{&cause.error}, state{cause.state} {}

  end_like awaiter() noexcept { return *this; }
  void suspend(promise_base& frame) const noexcept;
  [[noreturn]] void await_resume() noexcept { __builtin_unreachable(); }

  std::exception_ptr* error = nullptr;
  ending state = ending::cancelled;
};

}  // namespace heddle::detail
