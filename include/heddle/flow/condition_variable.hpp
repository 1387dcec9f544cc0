#pragma once

#include <utility>

#include <heddle/flow/mutex.hpp>

namespace heddle {

/// Lets tasks wait for a change to what a `mutex` guards. It has no spurious wake-ups.
class condition_variable : detail::pinned {
 public:
  condition_variable() = default;
  /// With a name, its waits are counted in `wait_snapshot`.
  explicit condition_variable(label name) : waiters_{name} {}

  /// Unlocks, waits to be notified, and locks again. A cancelled wait also locks again before it throws, and has used
  /// up no notification. Throws `std::logic_error` if the guard is empty.
  task<> wait(mutex::guard& held);

  /// Waits until `is_ready()`, which is called with the mutex held.
  template <class Predicate>
  task<> wait(mutex::guard& held, Predicate is_ready) {
    while (!is_ready()) co_await wait(held);
  }

  /// Any thread, with or without the mutex.
  void notify_one() noexcept { wait_queue::access{waiters_}.wake_next(); }
  void notify_all() noexcept { wait_queue::access{waiters_}.wake_all(); }

 private:
  class notice;

  wait_queue waiters_;
};

}  // namespace heddle
