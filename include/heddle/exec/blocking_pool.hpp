#pragma once

#include <chrono>
#include <cstddef>
#include <source_location>
#include <stop_token>
#include <string>
#include <utility>

#include <heddle/core/executor.hpp>
#include <heddle/core/on.hpp>

namespace heddle {

struct blocking_pool_options {
  std::size_t max_threads = 64;
  /// How many jobs may wait before `try_post` refuses and `on` waits. Zero means no limit.
  std::size_t max_queued = 1024;
  /// How long a thread with nothing to do is kept. The last one is kept for good.
  time_span keep_alive = std::chrono::seconds{10};
};

/// Threads for calls that block, started on demand. If one cannot be started the job waits for an existing thread, or
/// with none, whoever submitted it gets `std::system_error`. The destructor stops the pool.
class blocking_pool : public executor_owner {
 public:
  /// Throws `std::invalid_argument` if `max_threads` is zero.
  explicit blocking_pool(std::string name, const blocking_pool_options& options = {});

  /// Changes `max_threads`. Threads beyond it end when their current job does. Any thread.
  void resize(std::size_t max_threads);
};

/// The pool that `blocking` uses. It is made on first use, and lives as long as the process.
blocking_pool& default_blocking_pool();

/// Runs `fn` on the default blocking pool; see `on`. `fn` may take a `std::stop_token`, which cancellation stops.
template <class Fn>
task<detail::work_result<Fn>> blocking(Fn&& fn, const on_options& options = {},
                                       std::source_location site = std::source_location::current()) {
  return on(default_blocking_pool(), std::forward<Fn>(fn), options, site);
}

namespace detail {

/// `std::future` and `std::shared_future`, recognised without including <future>.
template <class Future>
concept future_like = !native_awaitable<Future> && requires(Future& future) {
  future.valid();
  future.get();
  decltype(future.wait_for(clock::duration{}))::timeout;
} && !requires(Future& future) { future.await_ready(); } && !requires(Future& future) { future.operator co_await(); };

/// A future cannot be interrupted, so a blocking thread waits for this long and then looks for cancellation. A
/// simulation must not wait in real time: there this sleeps in virtual time, longer after more `looks`, and gives zero.
clock::duration next_future_wait(std::size_t looks) noexcept;

/// A cancelled wait leaves the value in the future.
template <class Future>
task<decltype(std::declval<Future&>().get())> await_future(Future& future) {
  using status = decltype(future.wait_for(clock::duration{}));
  if (!future.valid()) throw_misuse("this future has no state: it is empty, or its value has been taken");
  if (future.wait_for(clock::duration::zero()) != status::ready) {
    const auto wait = [&future](const std::stop_token& stop) {
      for (std::size_t looks = 0; future.wait_for(next_future_wait(looks)) == status::timeout; ++looks) {
        if (stop.stop_requested()) throw_cancelled();
      }
      future.wait();  // Runs a deferred function.
    };
    co_await blocking(wait, {.name = "heddle.future"});
  }
  co_return future.get();
}

template <future_like Future>
struct awaiter_for<Future> {
  static auto get(auto&& future) { return task_call{await_future(future)}; }
};

}  // namespace detail
}  // namespace heddle
