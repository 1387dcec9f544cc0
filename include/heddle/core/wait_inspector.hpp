#pragma once

#include <cstdint>

#include <heddle/core/label.hpp>

namespace heddle::detail {

class arm_group;
struct fiber;

/// What an operation tells a task dump about the wait that it is in.
class wait_inspector {
 public:
  /// The name of the primitive.
  virtual void named(label name) noexcept = 0;
  virtual void awaits_arms(const arm_group& group) noexcept = 0;
  /// False if `awaits_task` would be ignored.
  [[nodiscard]] virtual bool wants_tasks() const noexcept = 0;
  /// The wait is over, and its wake is queued.
  virtual void has_ended() noexcept = 0;
  /// Only the address is used.
  virtual void awaits_task(const fiber& task) noexcept = 0;
  /// `branch` is the holder's `this_task::branch` if that is known, and `task_id` the `this_task::id` that locked.
  virtual void awaits_lock(const void* branch, std::uint64_t task_id) noexcept = 0;

 protected:
  ~wait_inspector() = default;
};

}  // namespace heddle::detail
