#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include <heddle/core/operation.hpp>

namespace heddle::detail {

/// One child of an `arm_group`.
struct arm : fiber {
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

  /// `arms` is not empty, and each will have its `top` and `result` set before `fork`.
  arm_group(std::span<arm> arms, policy ending_policy) noexcept : arms_{arms}, policy_{ending_policy} {}

  template <class Task, class Outcome>
  static void load(arm& slot, Task& child, Outcome& result) {
    slot.top = &child.launch(result);
    slot.result = &result;
  }

  /// Suspends the running task until every arm has ended.
  void fork(promise_base& parent) noexcept {
    runner& here = *this_runner;
    here.forked = this;
    here.suspend(parent, step::fork);
  }

  /// Throws the first failure, if there was one.
  void raise_failure() const {
    if (outcome_base* first = failure_.load(std::memory_order_relaxed)) [[unlikely]] {
      first->raise();
    }
  }

  void cancel_arms() noexcept;
  [[nodiscard]] std::span<arm> arms() const noexcept { return arms_; }
  [[nodiscard]] fiber& parent() const noexcept { return waiting_fiber(); }

 private:
  friend class worker;

  bool withdraw() noexcept override;
  /// For an arm that did not end with a value, or any arm of a race.
  void judge(arm& ended) noexcept;

  std::span<arm> arms_;
  std::atomic<std::size_t> unfinished_{0};
  std::atomic<outcome_base*> failure_{nullptr};
  std::atomic<bool> are_arms_cancelled_{false};
  policy policy_;
};

}  // namespace heddle::detail
