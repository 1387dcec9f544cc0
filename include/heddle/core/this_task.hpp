#pragma once

#include <cstdint>
#include <utility>

#include <heddle/core/task_context.hpp>

namespace heddle {

namespace this_task {

/// A number for log lines that no other task in the process has had. The arms of `when_all`, `when_any` and
/// `with_timeout` share their parent's. Zero outside a task.
[[nodiscard]] std::uint64_t id();

/// `current_priority`, or a higher one that the task has been lent.
[[nodiscard]] priority effective_priority() noexcept;

/// Tells apart the lines of execution that are alive at one time: each arm is one. Null outside a task.
[[nodiscard]] inline const void* branch() noexcept { return detail::acting_fiber(); }

/// Whether `other` is the calling branch, or waits for it and nothing else.
[[nodiscard]] bool holds_up(const void* other) noexcept;

}  // namespace this_task

/// Refers to a task, for a primitive that must know its holder. It may outlive the task. Any thread.
class task_ref {
 public:
  task_ref() noexcept = default;
  task_ref(const task_ref& other) noexcept;
  task_ref(task_ref&& other) noexcept : record_{std::exchange(other.record_, nullptr)} {}
  task_ref& operator=(task_ref other) noexcept {
    std::swap(record_, other.record_);
    return *this;
  }
  ~task_ref();

  /// Empty outside a task. From now on the task can be lent priority, which makes each of its wake-ups a little dearer.
  static task_ref current() noexcept;

  [[nodiscard]] bool is_current() const noexcept {
    const detail::fiber* const self = detail::acting_fiber();
    return self != nullptr && is_task_of(*self);
  }
  /// For Heddle's own use. `branch` is the caller's.
  [[nodiscard]] bool is_task_of(const detail::fiber& branch) const noexcept {
    const detail::task_context* const context = branch.context.load(std::memory_order_acquire);
    return detail::usually(context != nullptr) && context->task == record_;
  }

  /// As `this_task::id`; zero if empty.
  [[nodiscard]] std::uint64_t id() const noexcept;

 private:
  friend class priority_loan;

  detail::task_record* record_ = nullptr;
};

/// While it lasts, a task and its arms are queued at `level` or higher, and those already queued lower are moved up.
/// Work that they hand to `on` meanwhile starts at that priority. One thread at a time.
class priority_loan : detail::pinned {
 public:
  priority_loan() noexcept = default;
  ~priority_loan() { end(); }

  /// Replaces the loan.
  void lend(const task_ref& borrower, priority level) noexcept;
  void end() noexcept { lend({}, priority::low); }

 private:
  task_ref borrower_;
  priority level_ = priority::low;
};

}  // namespace heddle
