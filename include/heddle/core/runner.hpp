#pragma once

#include <atomic>
#include <cstdint>

#include <heddle/core/compiler.hpp>
#include <heddle/core/fiber.hpp>

namespace heddle::detail {

class fork_site;

/// Changes at each beat of the ticker thread.
extern std::atomic<std::uint32_t> current_tick;

/// Why the running coroutine returned to its worker without naming a next one.
enum class step : std::uint8_t { finish, wait, yield };

/// The part of a worker thread that coroutines talk to.
///
/// A coroutine never publishes itself: it writes what should happen next here and returns to the worker, so no other
/// thread sees a frame before its code has left the processor. It may call a child directly, down to `stack_floor`. If
/// the child then returns without having ended, so does each of its callers, and the worker goes on from there.
struct runner : pinned {
  /// Accounts for one await. False when the worker should look at the clock before the task goes on.
  [[nodiscard, gnu::always_inline]] bool spend() noexcept { return usually(--budget >= 0) && is_same_tick(); }
  /// After a `spend` that succeeded, this alone shows that little time has passed.
  [[nodiscard, gnu::always_inline]] bool is_same_tick() const noexcept {
    return usually(tick_seen == current_tick.load(std::memory_order_relaxed));
  }

  [[nodiscard, gnu::always_inline]] bool has_stack() const noexcept { return usually(stack_position() > stack_floor); }

  void suspend(promise_base& frame, step reason) noexcept {
    current->top = &frame;
    pending = reason;
  }

  /// Suspends until `fiber::wake`. A null `awaited` cannot be cancelled.
  void wait(promise_base& frame, operation* awaited) noexcept {
    current->waiting = awaited;
    suspend(frame, step::wait);
  }

  /// The fiber for which the running code works, if any.
  [[nodiscard]] fiber* acting() const noexcept { return current != nullptr ? current : joining; }

  fiber* current = nullptr;
  fiber* joining = nullptr;  ///< While a call stolen from a `join` runs: the fiber that waits in that `join`.
  promise_base* next = nullptr;
  fork_site* forks = nullptr;  ///< Null except on a pool.
  std::uintptr_t stack_floor = 0;
  std::int32_t budget = 0;
  std::uint32_t tick_seen = 0;
  step pending = step::finish;

  /// A worker counts references to its own executor here, with no atomic operation, as far as they fit. Meanwhile it
  /// holds more shared references than that, and it settles the difference as it ends.
  std::int32_t own_references = 0;
  executor_core* serving = nullptr;
};

/// Null on threads that are not Heddle's.
extern HEDDLE_FAST_THREAD_LOCAL runner* this_runner;

inline bool is_served_here(const executor_core& core) noexcept {
  return this_runner != nullptr && this_runner->serving == &core;
}

/// False, and nothing is done, if the reference must be counted in the shared way.
inline bool count_own_reference(const executor_core& core, std::int32_t change) noexcept {
  std::int32_t sum = 0;
  if (!is_served_here(core) || __builtin_add_overflow(this_runner->own_references, change, &sum)) return false;
  this_runner->own_references = sum;
  return true;
}

/// Null outside a task.
inline fiber* acting_fiber() noexcept { return this_runner != nullptr ? this_runner->acting() : nullptr; }

}  // namespace heddle::detail
