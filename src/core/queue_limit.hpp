#pragma once

#include <atomic>
#include <cstddef>

#include <heddle/core/on.hpp>
#include <heddle/core/wait_queue.hpp>

namespace heddle::detail {

/// Counts the new work waiting in an executor's queue against `max_queued`, and keeps the tasks that wait for room.
/// All is sequentially consistent: a task sets `has_waiters_` and then looks for room, while whoever makes room then
/// looks at `has_waiters_`, so one of them sees the other.
class queue_limit {
 public:
  /// Zero means no limit.
  void set(std::size_t limit) noexcept;
  [[nodiscard]] std::size_t get() const noexcept { return limit_.load(); }

  /// Takes a place whether or not there is room.
  void enter() noexcept { taken_.fetch_add(1); }
  /// Takes a place if there is room and no task was waiting for it first.
  [[nodiscard]] bool try_enter() noexcept { return !has_waiters_.load() && take_room(); }
  void leave() noexcept;

  /// Queues `ticket`, which is completed when it has been granted a place.
  void wait_for_room(queue_ticket& ticket) noexcept;

  /// Lets every waiter through, now and later, so that it meets the executor's refusal.
  void open_for_good() noexcept;

 private:
  bool take_room() noexcept;
  void admit(wait_queue::access& waiters) noexcept;
  void admit() noexcept;

  std::atomic<std::size_t> limit_{0};
  std::atomic<std::size_t> taken_{0};
  std::atomic<bool> has_waiters_{false};
  bool is_open_for_good_ = false;  // Under the waiters' lock.
  wait_queue waiters_;
};

}  // namespace heddle::detail
