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

// What an arm takes over from its parent. A fork is bound by its stores, and each of these is copied in one.
struct fiber_origin {
  executor_core* home = nullptr;  ///< Not counted: an executor does not end before its fibers.
  label name;
};
struct alignas(4) fiber_terms {
  priority level = priority::normal;
  std::uint8_t domain = any_domain;  ///< On a pool, the NUMA node whose workers should run it.
  bool in_cleanup = false;  ///< It or an ancestor is shielded, so its executor takes its work even while stopping.
  std::uint8_t times_cancelled = 0;  ///< How often it has been thrown `cancelled`; see `worker::note_cancelled`.
};

/// A chain of coroutine frames that await one another: the unit of scheduling and of cancellation.
/// It is a `root` or an `arm`. `fiber_state` says who may touch it.
struct fiber : fiber_origin, fiber_terms, pinned {
  /// A copy, which stays in registers while the arms are stored.
  struct heritage {
    fiber_origin origin;
    fiber_terms terms;
    task_context* context;
  };
  [[nodiscard]] heritage bequeath() const noexcept { return {*this, *this, context.load(std::memory_order_relaxed)}; }

  fiber() noexcept : waiting{nullptr} {}
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): each wait sets `waiting`.
  fiber(const heritage& parent, arm_group& siblings, promise_base& frame) noexcept
      : fiber_origin{parent.origin},
        fiber_terms{parent.terms},
        holds_parent{true},
        group{&siblings},
        context{parent.context},
        top{&frame} {}

  /// Cancellation as the running code sees it. Holder only.
  [[nodiscard, gnu::always_inline]] bool is_cancelled() const noexcept {
    return !usually(!state.is_cancel_requested()) && !shielded;
  }

  /// What should withdraw the operation. Holder only, like the next two.
  [[nodiscard]] fiber_state::heeding heeded() const noexcept {
    using enum fiber_state::heeding;
    if (std::bit_cast<std::intptr_t>(waiting) <= 0) return nothing;
    return shielded ? expiry : both;
  }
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
  /// Withdraws the current wait alone. Any thread, while the fiber cannot go on from that wait.
  void expire_wait() noexcept;

  static constexpr std::uint8_t grace = 16;

  bool shielded = false;
  bool interrupted = false;  ///< The last operation ended by cancellation.
  std::uint8_t grace_used : 7 = 0;
  bool holds_parent : 1 = false;  ///< An arm that has been through no queue, and has run without a break if at all.
  fiber_state state;
  arm_group* group = nullptr;  ///< Null for a root.
  /// Usually null. `task_context` says who may touch it.
  std::atomic<task_context*> context{nullptr};
  promise_base* top = nullptr;  ///< The frame to resume.
  operation* waiting;           ///< What to withdraw if the wait is cancelled.
};

}  // namespace heddle::detail
