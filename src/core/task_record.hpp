#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <heddle/core/intrusive_list.hpp>
#include <heddle/core/spin_lock.hpp>
#include <heddle/core/task_context.hpp>

namespace heddle::detail {

/// A task's identity, and the priority that it has been lent. It outlives the task while anything refers to it.
///
/// A job cannot be taken out of an executor's queue. So the fibers of a task that may be lent priority are queued
/// through a `stand_by` each: a loan empties those that stand too low and queues their fibers again.
class task_record final : public task_context {
 public:
  task_record() noexcept { task = this; }

  /// The record of the task that the running fiber belongs to, made if need be.
  static task_record& of(fiber& running) noexcept;

  [[nodiscard]] std::uint64_t id() noexcept;
  [[nodiscard]] priority lent_level() const noexcept { return lent_level_.load(std::memory_order_relaxed); }

  /// From one of the task's own fibers.
  void allow_loans() noexcept { takes_loans_.store(true, std::memory_order_relaxed); }
  void change_loans(priority level, int change) noexcept;

  /// Queues a fiber of this task that the caller holds.
  void resume(fiber& held, std::int64_t due) noexcept;

 private:
  /// A fiber only so that it can be queued like one. It counts a reference to its record.
  struct stand_by : fiber, list_link, block_allocated {
    task_record* record = nullptr;
    fiber* target = nullptr;  ///< Guarded by the record's lock. Whoever takes it holds that fiber.
  };

  static std::size_t run_stand_by(void* payload) noexcept;
  /// A queued fiber that stands below the lent priority, or null.
  fiber* take_outranked() noexcept;

  std::atomic<std::uint64_t> id_{0};
  std::atomic<bool> takes_loans_{false};
  std::atomic<priority> lent_level_{priority::low};  // Written under the lock.
  spin_lock lock_;
  std::array<int, priority_count> loans_{};
  std::array<intrusive_list<stand_by>, priority_count> queued_;
};

}  // namespace heddle::detail
