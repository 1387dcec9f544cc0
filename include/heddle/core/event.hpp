#pragma once

#include <atomic>

#include <heddle/core/wait_queue.hpp>

namespace heddle {

/// A flag that tasks can wait for. It stays set until `reset`. Any thread may call any member.
class event {
 public:
  event() = default;
  /// With a name, its waits are counted in `wait_snapshot`.
  explicit event(label name) : waiters_{name} {}

  class [[nodiscard("nothing waits until this is awaited")]] wait_operation final : public waiter {
   public:
    explicit wait_operation(event& awaited) noexcept : event_{awaited} {}
    bool start() noexcept;

   private:
    event& event_;
  };

  /// Ends at once if the event is set. Cancellation ends the wait.
  wait_operation wait() noexcept { return wait_operation{*this}; }

  /// Wakes every waiter. A waiter may destroy the event as soon as it has woken.
  void set() noexcept;
  void reset() noexcept;
  [[nodiscard]] bool is_set() const noexcept { return is_set_.load(std::memory_order_acquire); }

 private:
  std::atomic<bool> is_set_{false};  // Written under the waiters' lock.
  wait_queue waiters_;
};

}  // namespace heddle
