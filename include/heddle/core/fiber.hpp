#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include <heddle/core/compiler.hpp>
#include <heddle/core/fiber_state.hpp>
#include <heddle/core/label.hpp>
#include <heddle/core/priority.hpp>

namespace heddle {
class operation;
}

namespace heddle::detail {

class arm_group;
class executor_core;
class task_context;
struct promise_base;

/// A chain of coroutine frames that await one another: the unit of scheduling and of cancellation.
/// It is a `root` or an `arm`. `fiber_state` says who may touch it.
struct fiber : pinned {
  fiber() = default;

  /// What an arm takes over from its parent. Read once for all of them.
  struct inheritance {
    executor_core* home;
    label name;
    task_context* context;
    priority level;
    std::uint8_t domain;
    bool in_cleanup;
  };
  [[nodiscard]] inheritance for_arms() const noexcept {
    return {home, name, context.load(std::memory_order_relaxed), level, domain, in_cleanup};
  }
  fiber(const inheritance& given, arm_group& siblings, promise_base& frame) noexcept
      : home{given.home},
        name{given.name},
        top{&frame},
        group{&siblings},
        context{given.context},
        level{given.level},
        domain{given.domain},
        in_cleanup{given.in_cleanup} {}

  /// Cancellation as the running code sees it. Holder only.
  [[nodiscard]] bool is_cancelled() const noexcept { return state.is_cancel_requested() && !shielded; }

  /// Whether a cancellation should withdraw the operation. Holder only, like the next two.
  [[nodiscard]] bool heeds_cancel() const noexcept { return std::bit_cast<std::intptr_t>(waiting) > 0 && !shielded; }
  /// The operation of the latest wait, whether or not it has been asked to withdraw.
  [[nodiscard]] operation* awaited() const noexcept {
    return std::bit_cast<operation*>(std::bit_cast<std::intptr_t>(waiting) & INTPTR_MAX);
  }
  /// Gives the operation, and marks `waiting` with a bit that no user-space address has, so that this happens once.
  operation& begin_withdrawal() noexcept {
    waiting = std::bit_cast<operation*>(std::bit_cast<std::intptr_t>(waiting) | INTPTR_MIN);
    return *awaited();
  }

  /// A cancelled task is given some time slices, or failed attempts, in which to finish what it is doing. After those
  /// it is overdue, and its next call is refused, so that a loop that never waits still ends. Holder only.
  void use_grace() noexcept { grace_used += grace_used < grace ? 1 : 0; }
  [[nodiscard]] bool is_overdue() const noexcept { return grace_used == grace && is_cancelled(); }

  /// Ends the current wait. Any thread; the fiber may be gone by the time this returns.
  void wake() noexcept;
  /// Any thread, at any time, while the fiber's memory is alive.
  void cancel() noexcept;

  executor_core* home = nullptr;  ///< Not counted: an executor does not end before its fibers.
  label name;
  promise_base* top = nullptr;   ///< The frame to resume.
  arm_group* group = nullptr;    ///< Null for a root.
  operation* waiting = nullptr;  ///< What to withdraw if the wait is cancelled.
  /// Usually null. `task_context` says who may touch it.
  std::atomic<task_context*> context{nullptr};
  priority level = priority::normal;
  std::uint8_t domain = any_domain;  ///< On a pool, the NUMA node whose workers should run it.
  bool in_cleanup = false;  ///< It or an ancestor is shielded, so its executor takes its work even while stopping.
  bool shielded = false;
  bool holds_parent = false;  ///< An arm that has run without a break since its group began.
  bool interrupted = false;   ///< The last operation ended by cancellation.
  static constexpr std::uint8_t grace = 16;
  std::uint8_t grace_used = 0;
  fiber_state state;
};

}  // namespace heddle::detail
