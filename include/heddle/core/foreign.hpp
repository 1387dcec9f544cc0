#pragma once

#include <coroutine>
#include <type_traits>
#include <utility>

#include <heddle/core/task.hpp>

// Awaiting what is not Heddle's. The foreign code never sees the task's own handle, only a stand-in whose `resume`
// queues the task, so the task stays on its executor whoever resumes it.
namespace heddle::detail {

/// A coroutine that, when resumed, wakes `target` and destroys itself.
std::coroutine_handle<> make_stand_in(fiber& target);

template <class Awaited>
decltype(auto) foreign_awaiter_of(Awaited&& awaited) {
  if constexpr (requires { std::forward<Awaited>(awaited).operator co_await(); }) {
    return std::forward<Awaited>(awaited).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<Awaited>(awaited)); }) {
    return operator co_await(std::forward<Awaited>(awaited));
  } else {
    static_assert(
        requires { awaited.await_ready(); },
        "heddle: this cannot be awaited; to run a function, call it or pass it to on() or blocking()");
    return (awaited);
  }
}

template <class Awaiter>
struct foreign_wait {
  using heddle_awaitable = void;

  explicit foreign_wait(Awaiter& wrapped) noexcept : inner{wrapped} {}
  foreign_wait awaiter() noexcept { return *this; }

  bool await_ready() { return inner.await_ready(); }

  bool await_suspend(auto frame) {
    runner& here = *this_runner;
    const std::coroutine_handle<> stand_in = make_stand_in(*here.current);
    bool waits = false;
    try {
      waits = hand_over(stand_in);
    } catch (...) {
      stand_in.destroy();
      throw;
    }
    if (waits) {
      here.wait(frame.promise(), nullptr);
    } else {
      stand_in.destroy();
    }
    return waits;
  }

  void await_resume() noexcept {}

  bool hand_over(std::coroutine_handle<> stand_in) {
    using answer = decltype(inner.await_suspend(stand_in));
    if constexpr (std::is_void_v<answer>) {
      inner.await_suspend(stand_in);
    } else if constexpr (std::is_same_v<answer, bool>) {
      return inner.await_suspend(stand_in);
    } else {
      inner.await_suspend(stand_in).resume();
    }
    return true;
  }

  Awaiter& inner;
};

template <class Awaited>
using foreign_answer = decltype(foreign_awaiter_of(std::declval<Awaited>()).await_resume());

/// An rvalue reference could point into the awaiter, which dies with the wrapping task, so it becomes a value.
template <class Awaited>
using foreign_result = std::conditional_t<std::is_rvalue_reference_v<foreign_answer<Awaited>>,
                                          std::remove_reference_t<foreign_answer<Awaited>>, foreign_answer<Awaited>>;

template <class Awaited>
task<foreign_result<Awaited>> await_foreign(Awaited&& awaited) {
  decltype(auto) awaiter = foreign_awaiter_of(std::forward<Awaited>(awaited));
  co_await foreign_wait{awaiter};
  co_return awaiter.await_resume();
}

template <class Awaited>
struct awaiter_for {
  template <class Reference>
  static auto get(Reference&& awaited) {
    return task_call<task<foreign_result<Reference>>>{await_foreign(std::forward<Reference>(awaited))};
  }
};

}  // namespace heddle::detail
