#pragma once

#include <concepts>
#include <cstddef>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <heddle/core/clock.hpp>
#include <heddle/core/job.hpp>
#include <heddle/core/stats.hpp>
#include <heddle/core/task.hpp>
#include <heddle/core/timer.hpp>

namespace heddle {

class periodic;
struct periodic_options;

namespace detail {

/// Separate from the constraint on `post`, so that the compiler prints advice and not a list of overloads.
template <class Fn>
consteval bool check_handler() {
  using stored = std::decay_t<Fn>;
  if constexpr (native_awaitable<stored>) {
    static_assert(never<Fn>, "heddle: post takes a plain callable; start a task with spawn(executor, task)");
  } else if constexpr (!std::invocable<stored&>) {
    static_assert(never<Fn>, "heddle: post takes a callable with no parameters");
  } else if constexpr (native_awaitable<std::invoke_result_t<stored&>>) {
    static_assert(never<Fn>, "heddle: post would drop the task that this callable returns; use spawn(executor, fn)");
  } else {
    return true;
  }
  return false;
}

enum class inline_run : std::uint8_t { done, refused, not_here };
inline_run run_inline(executor_core& core, label name, void (*call)(void*), void* fn) noexcept;

}  // namespace detail

/// A small handle to a loop, pool or blocking pool. It stays safe to use after that is gone, and then refuses work.
/// Any thread may call any member. An exception from a handler goes to `on_error`.
class executor {
 public:
  explicit executor(detail::executor_core& core) noexcept;
  executor(const executor& other) noexcept : executor{*other.core_} {}
  executor& operator=(const executor& other) & noexcept;
  ~executor();

  /// The executor that the caller runs on. Throws `std::logic_error` on any other thread.
  static executor current();

  /// Queues `fn`, whatever the queue's length. False, and `fn` never runs, if the executor is stopping.
  template <class Fn>
  bool post(label name, Fn&& fn, priority level = priority::normal) const {
    return submit(name, std::forward<Fn>(fn), level, detail::admission::unless_stopping);
  }
  template <class Fn>
  bool post(Fn&& fn, priority level = priority::normal,
            std::source_location site = std::source_location::current()) const {
    return post(site, std::forward<Fn>(fn), level);
  }

  /// Like `post`, but also false while `max_queued` items are waiting.
  template <class Fn>
  [[nodiscard("the handler may have been refused")]] bool try_post(label name, Fn&& fn,
                                                                   priority level = priority::normal) const {
    return submit(name, std::forward<Fn>(fn), level, detail::admission::if_room);
  }
  template <class Fn>
  [[nodiscard("the handler may have been refused")]] bool try_post(
      Fn&& fn, priority level = priority::normal, std::source_location site = std::source_location::current()) const {
    return try_post(site, std::forward<Fn>(fn), level);
  }

  /// Runs `fn` here and now if the caller is on this executor, and under 64 dispatches deep. Otherwise posts it.
  template <class Fn>
  bool dispatch(label name, Fn&& fn, priority level = priority::normal) const {
    if constexpr (detail::check_handler<Fn>()) {
      std::decay_t<Fn> local(std::forward<Fn>(fn));
      const auto call = [](void* target) { static_cast<void>((*static_cast<std::decay_t<Fn>*>(target))()); };
      const detail::inline_run answer = detail::run_inline(*core_, name, call, std::addressof(local));
      return answer == detail::inline_run::not_here ? post(name, std::move(local), level)
                                                    : answer == detail::inline_run::done;
    }
    return false;
  }
  template <class Fn>
  bool dispatch(Fn&& fn, priority level = priority::normal,
                std::source_location site = std::source_location::current()) const {
    return dispatch(site, std::forward<Fn>(fn), level);
  }

  /// Queues `fn` once `delay` has passed, unless the timer is cancelled or the executor stops first.
  template <class Fn>
  timer post_after(time_span delay, label name, Fn&& fn, priority level = priority::normal) const {
    if constexpr (detail::check_handler<Fn>()) {
      const clock::time_point due = detail::deadline_after(delay);
      return timer{(new detail::delayed<std::decay_t<Fn>>{std::forward<Fn>(fn)})->schedule(*core_, due, name, level)};
    }
    return {};
  }
  template <class Fn>
  timer post_after(time_span delay, Fn&& fn, priority level = priority::normal,
                   std::source_location site = std::source_location::current()) const {
    return post_after(delay, site, std::forward<Fn>(fn), level);
  }

  /// Runs `fn`, which may return a task, each `period` until the result is destroyed or stopped. Runs never overlap.
  /// Throws `std::invalid_argument` unless the period is positive, and `executor_stopped`.
  template <class Fn>
  periodic every(time_span period, label name, Fn&& fn, const periodic_options& options) const;
  template <class Fn>
  periodic every(time_span period, label name, Fn&& fn) const;
  template <class Fn>
  periodic every(time_span period, Fn&& fn, std::source_location site = std::source_location::current()) const;

  /// For primitives: queues bookkeeping that is taken even while the executor stops. False once it has ended.
  template <class Fn>
  bool post_internal(Fn&& fn) const {
    return submit("heddle.internal", std::forward<Fn>(fn), priority::normal, detail::admission::unless_ended);
  }

  [[nodiscard]] bool is_current() const noexcept;
  [[nodiscard]] const std::string& name() const noexcept;

  /// Never waits for the executor, however stuck it is.
  [[nodiscard]] executor_stats stats() const;

  /// Changes the queue limit; zero means none. Work queued while there was no limit does not count towards it.
  void set_max_queued(std::size_t limit) const noexcept;

  friend bool operator==(const executor& left, const executor& right) noexcept { return left.core_ == right.core_; }

  [[nodiscard]] detail::executor_core& core() const noexcept { return *core_; }

 private:
  template <class Fn>
  bool submit(label name, Fn&& fn, priority level, detail::admission terms) const {
    if constexpr (detail::check_handler<Fn>()) {
      return detail::submit_callable(*core_, std::forward<Fn>(fn), name, level, terms);
    }
    return false;
  }

  detail::executor_core* core_;
};

/// What `loop`, `pool` and `blocking_pool` share: each is an `executor` that owns its threads.
class executor_owner : public executor {
 public:
  executor_owner(const executor_owner&) = delete;
  executor_owner& operator=(const executor_owner&) = delete;

  /// Refuses new work, runs accepted handlers, cancels timers and tasks, and waits until all has ended.
  /// On one of the executor's own threads it does all that but the waiting.
  void stop();

  /// Like `stop`, but waits for `limit` at most, and returns the names of whatever had not ended.
  /// If there were any, the destructor leaves the threads to finish by themselves.
  std::vector<std::string> stop_for(time_span limit);

  /// Begins to stop and returns at once.
  void request_stop() noexcept;

 protected:
  /// Takes ownership of `core` and starts it.
  explicit executor_owner(detail::executor_core* core);
  ~executor_owner();
};

}  // namespace heddle
