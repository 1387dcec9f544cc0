#pragma once

#include <concepts>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <heddle/core/foreign.hpp>
#include <heddle/core/task.hpp>

// *Work* is a task or other Heddle awaitable, a plain callable, or a callable that returns such an awaitable.
namespace heddle::detail {

template <class Fn>
concept wants_stop_token = !std::invocable<Fn&> && std::invocable<Fn&, std::stop_token>;

/// What calling the work gives; an awaitable gives itself.
template <class Work>
consteval auto product_of() {
  if constexpr (native_awaitable<Work>) {
    return std::type_identity<Work&>{};
  } else if constexpr (wants_stop_token<Work>) {
    return std::type_identity<std::invoke_result_t<Work&, std::stop_token>>{};
  } else {
    static_assert(std::invocable<Work&>,
                  "heddle: work is a task, or a callable that takes no argument or a std::stop_token; "
                  "give a coroutine its arguments by calling it, and put a plain function's call in a lambda: "
                  "[=] { return function(arguments); }");
    return std::type_identity<std::invoke_result_t<Work&>>{};
  }
}

template <class Work>
using product = typename decltype(product_of<std::decay_t<Work>>())::type;

template <class Work>
concept async_work = native_awaitable<product<Work>>;

/// What awaiting `Product` gives. A plain function's result is copied, as a reference to it might not last.
template <class Product>
struct settled {
  using type = std::remove_cvref_t<Product>;
};
template <native_awaitable Product>
struct settled<Product> {
  using type = await_result<Product&>;
};

template <class Work>
using work_result = typename settled<product<Work>>::type;

/// The frame keeps the callable, and so its captures, alive until the task ends.
template <class Fn>
task<work_result<Fn>> task_calling(Fn fn) {
  static_assert(!wants_stop_token<Fn>, "heddle: only spawn, on, blocking and block_on can supply a std::stop_token");
  if constexpr (async_work<Fn>) {
    co_return co_await fn();
  } else {
    co_return fn();
  }
}

template <class Work>
task<work_result<Work>> as_task(Work&& work) {
  if constexpr (is_task<std::remove_cvref_t<Work>>) {
    static_assert(!std::is_lvalue_reference_v<Work>, "heddle: a task runs once, so pass it with std::move");
    work.require_frame();
    return std::forward<Work>(work);
  } else if constexpr (native_awaitable<Work>) {
    return std::forward<Work>(work);
  } else {
    return task_calling<std::decay_t<Work>>(std::forward<Work>(work));
  }
}

}  // namespace heddle::detail
