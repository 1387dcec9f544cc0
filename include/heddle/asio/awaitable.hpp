#pragma once

#include <exception>
#include <source_location>
#include <type_traits>
#include <utility>

#include <heddle/asio/spawn.hpp>
#include <heddle/asio/use_task.hpp>

#ifdef HEDDLE_ASIO_HAS_AWAITABLE  // Older Asios do not detect Clang's coroutines.

// Results cross in an `outcome` and not as a completion's argument, so they need no default constructor.
namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {

template <class T>
net::awaitable<void> await_into(net::awaitable<T> body, outcome<T>& result) {
  if constexpr (std::is_void_v<T>) {
    co_await std::move(body);
    result.set();
  } else {
    result.set(co_await std::move(body));
  }
}

template <class T>
task<> await_into(task<T> body, outcome<T>& result) {
  if constexpr (std::is_void_v<T>) {
    co_await std::move(body);
    result.set();
  } else {
    result.set(co_await std::move(body));
  }
}

/// Runs `body` where its cancellation is emitted, so that the two never overlap.
inline task<> run_awaitable(net::awaitable<void> body) {
  const auto initiate = [](auto handler, net::awaitable<void> started) {
    const net::any_io_executor serial = handler.get_executor();
    net::co_spawn(serial, std::move(started), std::move(handler));
  };
  return net::async_initiate<const use_task_t&, void(std::exception_ptr)>(initiate, use_task, std::move(body));
}

inline net::awaitable<void> run_task(task<> body, label name) {
  return async_spawn(executor::current(), std::move(body), net::use_awaitable, {.name = name});
}

template <class T>
net::awaitable<T> awaitable_of(task<T> body, label name) {
  outcome<T> result;
  co_await run_task(await_into(std::move(body), result), name);
  co_return result.take();
}

}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR

namespace heddle::inline HEDDLE_ASIO_FLAVOUR {

/// A task that runs `body` on its own executor, in a strand if that is a pool. Cancellation is as for `use_task`.
/// A task can also `co_await` an `awaitable` directly; this is for `with_timeout`, `when_all`, `spawn` and the like.
template <class T>
task<T> to_task(detail::net::awaitable<T> body) {
  detail::outcome<T> result;
  co_await detail::run_awaitable(detail::await_into(std::move(body), result));
  co_return result.take();
}

/// An `awaitable` that runs `work`, a task or any Heddle operation, on the loop or pool that awaits it, outside any
/// strand. Cancellation is as for `async_spawn`. It throws `std::logic_error` on a thread that is not Heddle's.
template <class Work>
detail::net::awaitable<detail::work_result<Work>> to_awaitable(
    Work&& work, std::source_location site = std::source_location::current()) {
  return detail::awaitable_of(detail::as_task(std::forward<Work>(work)), site);
}

}  // namespace heddle::inline HEDDLE_ASIO_FLAVOUR

template <class T>
struct heddle::detail::awaiter_for<heddle::detail::net::awaitable<T>> {
  static auto get(net::awaitable<T>&& body) { return task_call{to_task(std::move(body))}; }
};

#endif
