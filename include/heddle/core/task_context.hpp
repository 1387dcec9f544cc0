#pragma once

#include <atomic>
#include <cstdint>

#include <heddle/core/allocator.hpp>
#include <heddle/core/runner.hpp>

namespace heddle::detail {

class task_record;

/// What `fiber::context` points to: the innermost binding of a task-local, or with none, the task's own record.
///
/// 1. Most tasks never have one. The record is made on first need, by any fiber of the task, and is then set on that
///    fiber and on each above it. Arms copy their parent's pointer.
/// 2. A binding is made only after the record, and only by the fiber that it is set on.
/// 3. The root counts a reference to its record; a binding's guard to the binding; each context to its `outer`.
class task_context : public block_allocated_object, pinned {
 public:
  virtual ~task_context() = default;

  void retain() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }
  static void drop(task_context* held) noexcept;

  /// Null outside a task, and in one that has needed none.
  static task_context* current() noexcept {
    const fiber* const self = acting_fiber();
    return self != nullptr ? self->context.load(std::memory_order_acquire) : nullptr;
  }

  /// The calling task's innermost binding of `key`, or null.
  static const task_context* find(const void* key) noexcept;

  task_record* task = nullptr;    ///< Valid while this is some fiber's context.
  task_context* outer = nullptr;  ///< The next binding outwards.
  const void* key = nullptr;      ///< Null in a record.

 private:
  std::atomic<std::size_t> references_{1};
};

/// Makes `binding`, which it takes over, the running fiber's context while it lives. Only as a local variable of a
/// task.
class binding_guard : pinned {
 public:
  binding_guard(const void* key, task_context* binding);
  ~binding_guard();

 private:
  fiber& self_ = *this_runner->current;
  task_context* previous_ = nullptr;
};

/// Gives a root that has not been submitted the task-locals of the calling task, which has a context.
void inherit_context(fiber& child);
/// For a root that has a context, as it is destroyed.
void release_context(fiber& ended) noexcept;
/// Queues a held fiber that has a context.
void resume_in_context(fiber& held, std::int64_t due) noexcept;

}  // namespace heddle::detail
