#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include <heddle/core/operation.hpp>

namespace heddle::detail {

/// One child of an `arm_group`.
struct arm : fiber {
  arm() = default;
  arm(const fiber& parent, arm_group& siblings, promise_base& frame, outcome_base& destination) noexcept
      : fiber{parent, siblings, frame}, result{&destination} {}

  outcome_base* result = nullptr;
};

/// Runs a fixed set of tasks side by side, each on a fiber of its own, as the children of the awaiting task.
///
/// 1. The parent's worker runs the arms in order for as long as none suspends or is stolen. Meanwhile it goes on
///    holding the parent (`fiber::holds_parent`), and nothing here needs an atomic operation.
/// 2. At the first break the group is *detached*: the parent is let go like any waiting fiber, so that cancellation can
///    reach it, and from then on the arms count `unfinished_` down. The last one wakes the parent.
/// 3. An arm may cancel its siblings until it has counted itself off, since the group lives until then.
class arm_group final : public operation, pinned {
 public:
  enum class policy : std::uint8_t {
    all,  ///< A failure cancels the rest.
    any,  ///< Whichever ends first cancels the rest.
  };

  /// `arms` is only storage: `load` makes each.
  arm_group(std::span<arm> arms, policy ending_policy) noexcept
      : first_{arms.data()}, end_{arms.data() + arms.size()}, unfinished_{arms.size()}, policy_{ending_policy} {}

  template <class Task, class Outcome>
  void load(arm& slot, const fiber& parent, Task& child, Outcome& result) {
    ::new (&slot) arm{parent, *this, child.launch(result), result};
  }

  /// Suspends the running task until every arm has ended. There is at least one, and all are loaded.
  void fork(runner& here, promise_base& frame) noexcept {
    bind(*here.current);
    here.current->waiting = this;
    here.suspend(frame, step::fork);
  }

  /// Throws the first failure, if there was one.
  void raise_failure() const {
    if (outcome_base* first = failure_.load(std::memory_order_relaxed)) [[unlikely]] {
      first->raise();
    }
  }

  void cancel_arms() noexcept;
  [[nodiscard]] std::span<arm> arms() const noexcept { return {first_, end_}; }
  /// Of a detached group.
  [[nodiscard]] std::size_t unfinished() const noexcept { return unfinished_.load(std::memory_order_relaxed); }
  [[nodiscard]] fiber& parent() const noexcept { return waiting_fiber(); }

 private:
  friend class worker;

  bool withdraw() noexcept override;
  void inspect(wait_inspector& dump) const noexcept override { dump.awaits_arms(*this); }
  /// For an arm that did not end with a value, or any arm of a race.
  void judge(arm& ended) noexcept;

  arm* first_;
  arm* end_;
  std::atomic<std::size_t> unfinished_;
  std::atomic<outcome_base*> failure_{nullptr};
  std::atomic<bool> are_arms_cancelled_{false};
  policy policy_;
};

}  // namespace heddle::detail
