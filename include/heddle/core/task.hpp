#pragma once

#include <concepts>
#include <coroutine>
#include <source_location>
#include <type_traits>
#include <utility>

#include <heddle/core/errors.hpp>
#include <heddle/core/operation.hpp>
#include <heddle/core/promise.hpp>

namespace heddle {

template <class T = void>
class task;

namespace detail {

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<task<T>> = true;

/// A task, an operation, or anything else of Heddle's that can be awaited.
template <class T>
concept native_awaitable = is_operation<std::remove_cvref_t<T>> || has_own_awaiter<std::remove_cvref_t<T>>;

template <class Awaited>
using await_result = decltype(awaiter_for<std::remove_cvref_t<Awaited>>::get(std::declval<Awaited>()).await_resume());

/// `Held` is the awaitable's type, or a reference to it.
template <class Held>
task<await_result<Held&>> task_awaiting(Held awaited);

/// Runs a task on the caller's fiber, leaving its result in `result`.
struct task_run {
  using heddle_awaitable = void;

  task_run awaiter() noexcept { return *this; }
  [[gnu::always_inline]] bool call(promise_base& caller) const noexcept {
    runner& here = *this_runner;
    child->result->caller = &caller;
    if (!here.has_stack() || !here.spend()) [[unlikely]] {
      here.next = child;
      return false;
    }
    child->handle().resume();
    if (here.next != &caller) [[unlikely]] {
      return false;
    }
    here.next = nullptr;
    return true;
  }
  void await_resume() noexcept {}

  promise_base* child;
};

/// Runs a task on the caller's fiber and gives its result. `Held` is the task's type, or a reference to it.
template <class Held>
class task_call {
  using value_type = typename std::remove_reference_t<Held>::value_type;

 public:
  explicit task_call(Held&& callee) noexcept : callee_{std::forward<Held>(callee)} {}
  [[gnu::always_inline]] bool call(promise_base& caller) { return callee_.run_into(result_).call(caller); }
  [[gnu::always_inline]] value_type await_resume() {
    if (!result_.has_value()) [[unlikely]] {
      result_.raise_here();
    }
    return result_.take();
  }

 private:
  Held callee_;
  outcome<value_type> result_;
};

/// Becomes a task only as its coroutine returns. A store to the task any earlier would hide from GCC that the frame has
/// not started, and cost a call into its body.
struct new_frame {
  promise_base* promise;
};

[[noreturn]] void throw_empty_task();

}  // namespace detail

/// A coroutine that gives a `T`. It starts when it is awaited or handed to `spawn`, `on` or `block_on`, runs once, and
/// stays on one executor. Dropping one that has not started destroys it.
template <class T>
class [[nodiscard("a task does nothing until it is awaited or spawned")]] task {
 public:
  using value_type = T;
  using heddle_awaitable = void;

  struct promise_type : detail::promise_returning<T> {
    detail::new_frame get_return_object() noexcept { return {this}; }
    void unhandled_exception() noexcept { static_cast<detail::outcome<T>*>(this->result)->fail(); }
  };

  task() noexcept = default;
  task(task&& other) noexcept : frame_{std::exchange(other.frame_, nullptr)} {}
  task& operator=(task other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~task() {
    if (frame_ != nullptr) frame_->handle().destroy();
  }

  /// Any Heddle operation can stand in for a task. An lvalue is borrowed.
  template <class Awaited>
    requires(!detail::is_task<std::remove_cvref_t<Awaited>> && detail::native_awaitable<Awaited> &&
             std::same_as<detail::await_result<Awaited&>, T>)
  task(Awaited&& awaited) : task{detail::task_awaiting<Awaited>(std::forward<Awaited>(awaited)).essential()} {}

  /// False once the task has been started or moved from.
  explicit operator bool() const& noexcept { return frame_ != nullptr; }

  // Each of these four only names a mistake. Without the first, `if (is_allowed())` would compile, and be always true.
  template <std::same_as<bool> Bool>
    requires(!std::same_as<Bool, T>)
  explicit operator Bool() const&& {
    static_assert(detail::never<Bool>, "heddle: this tests a task that has not run; co_await it to test its result");
    return false;
  }
  template <std::same_as<T> Value>
  operator Value() const&& {
    static_assert(detail::never<Value>,
                  "heddle: a task is not its result; co_await it, or use block_on outside a task");
    __builtin_unreachable();
  }
  template <class Unawaited = void>
  T get() const {
    static_assert(detail::never<Unawaited>,
                  "heddle: a task needs an executor; use co_await or block_on(executor, task)");
    __builtin_unreachable();
  }
  template <class Foreign = void>
  auto operator co_await() const {
    static_assert(detail::never<Foreign>,
                  "heddle: only a heddle::task can await a heddle::task; from elsewhere use spawn or block_on");
    return std::suspend_never{};
  }

  // The rest is for Heddle's own use.

  task(detail::new_frame made) noexcept : frame_{made.promise} {}

  /// Gives up the frame, which puts its result in `result` and destroys itself once it has been run.
  detail::promise_base& launch(detail::outcome<T>& result) {
    detail::promise_base& frame = release();
    frame.result = &result;
    return frame;
  }

  detail::promise_base& release() {
    require_frame();
    return *std::exchange(frame_, nullptr);
  }

  void require_frame() const {
    if (frame_ == nullptr) [[unlikely]] {
      detail::throw_empty_task();
    }
  }

  detail::task_run run_into(detail::outcome<T>& result) { return {&launch(result)}; }

  /// Marks a wrapper that starts even in a task that has long been cancelled.
  task&& essential(std::source_location site = std::source_location::current()) && noexcept {
    frame_->site = site;
    return std::move(*this);
  }

  auto awaiter() noexcept { return detail::task_call<task&>{*this}; }

 private:
  detail::promise_base* frame_ = nullptr;
};

template <class Held>
task<detail::await_result<Held&>> detail::task_awaiting(Held awaited) {
  if constexpr (waits_once<std::remove_reference_t<Held>>) {
    auto&& only = operation_of(awaited);
    if (!co_await operation_attempt{only}) co_await end_like{};
    co_return only.result();
  } else {
    co_return co_await awaited;
  }
}

}  // namespace heddle
