#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include <heddle/core/fork_site.hpp>
#include <heddle/core/operation.hpp>

namespace heddle::detail {

/// One child of an `arm_group`.
struct arm : fiber {
  arm() = default;
  arm(const fiber::heritage& parent, arm_group& siblings, promise_base& frame, outcome_base& destination) noexcept
      : fiber{parent, siblings, frame}, result{&destination} {}

  /// For whoever is about to queue it, or to run it apart from its parent.
  fiber& set_loose() noexcept {
    holds_parent = false;
    return *this;
  }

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

  static constexpr std::size_t most_arms = UINT32_MAX;

  /// `arms` is only storage: `load` makes each. `parent` is the running fiber.
  arm_group(fiber& parent, std::span<arm> arms, policy ending_policy) noexcept
      : first_{arms.data()},
        size_{static_cast<std::uint32_t>(arms.size())},
        unfinished_{size_},
        policy_{ending_policy} {
    bind(parent);
  }

  /// Takes over the frame of a task that has not started. `result` is an `outcome` of that task's type.
  [[gnu::always_inline]] void load(arm& slot, const fiber::heritage& parent, promise_base& frame,
                                   outcome_base& result) noexcept {
    frame.result = &result;
    ::new (&slot) arm{parent, *this, frame, result};
  }

  /// Runs the arms, of which there is at least one. True if all have ended with a value; otherwise the parent must
  /// suspend, and the worker goes on from where this stopped. The arguments repeat what the group knows, for the
  /// compiler's sake.
  template <policy Policy>
  [[gnu::always_inline]] bool fork(promise_base& frame, std::span<arm> arms) noexcept {
    runner& here = *this_runner;
    fiber& self = *here.current;
    self.top = &frame;
    work_deque<arm>* const offers = arms.size() > 1 ? offer_later(here, self.level, arms) : nullptr;
    bool may_call = here.has_stack() && here.spend();
    for (arm* running = arms.data();; ++running, may_call = here.is_same_tick()) {
      here.current = running;
      if (!may_call) [[unlikely]] {
        here.next = running->top;
        break;
      }
      running->top->handle().resume();
      if (Policy == policy::any || !running->result->has_value()) [[unlikely]] {
        break;
      }
      if (running == &arms.back()) {
        here.current = &self;
        return true;
      }
      // If the next arm was stolen the deque is empty, and the worker finds the same.
      if (offers != nullptr && !offers->take_back()) [[unlikely]] {
        break;
      }
    }
    self.waiting = this;
    return false;
  }

  /// Throws the first failure, if there was one.
  void raise_failure() const {
    if (const std::uint32_t failed = failed_.load(std::memory_order_relaxed)) [[unlikely]] {
      first_[failed - 1].result->raise();
    }
  }

  void cancel_arms() noexcept;
  [[nodiscard]] std::span<arm> arms() const noexcept { return {first_, size_}; }
  /// Of a detached group.
  [[nodiscard]] std::size_t unfinished() const noexcept { return unfinished_.load(std::memory_order_relaxed); }
  [[nodiscard]] fiber& parent() const noexcept { return waiting_fiber(); }

 private:
  friend class worker;

  /// Last first: this worker takes them back in order, and a thief starts from the far end. Null except on a pool.
  [[gnu::always_inline]] static work_deque<arm>* offer_later(runner& here, priority level,
                                                             std::span<arm> arms) noexcept {
    fork_site* const site = here.forks;
    if (site == nullptr) return nullptr;
    work_deque<arm>& offers = site->arms[index_of(level)];
    if (!offers.has_room(arms.size() - 1)) [[unlikely]] {
      fork_site::make_room(offers, arms.size() - 1);
    }
    site->offer(offers, arms.size() - 1, [last = &arms.back()](std::size_t i) { return last - i; });
    return &offers;
  }

  bool withdraw() noexcept override;
  void inspect(wait_inspector& dump) const noexcept override { dump.awaits_arms(*this); }
  /// For an arm that did not end with a value, or any arm of a race.
  void judge(arm& ended) noexcept;

  arm* first_;
  std::uint32_t size_;
  std::atomic<std::uint32_t> unfinished_;
  std::atomic<std::uint32_t> failed_{0};  ///< The first arm that failed, counting from one.
  std::atomic<bool> are_arms_cancelled_{false};
  policy policy_;
};

}  // namespace heddle::detail
