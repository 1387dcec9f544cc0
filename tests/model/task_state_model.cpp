#include <heddle/core/fiber_state.hpp>
#include <heddle/core/join_state.hpp>

#include "model/checker.hpp"

namespace heddle::model {
namespace {

using detail::fiber_state;
using heeding = fiber_state::heeding;

/// A fiber that waits once. Whoever becomes its holder does at once what a worker would do for it.
class waiting_fiber : public scenario {
 protected:
  explicit waiting_fiber(bool is_shielded = false) : heeded_{is_shielded ? heeding::expiry : heeding::both} {}

  void let_go() {
    while (true) {
      frame_.increment();
      const auto found = state_.let_go(withdrawals_.get() != 0 ? heeding::nothing : heeded_);
      if (found == fiber_state::after_wait::let_go) return;
      if (found == fiber_state::after_wait::woken) return resume(/*has_result=*/true);
      require(reason_.get() == 1, "the holder sees what the canceller wrote");
      withdrawals_.increment();
      if (claim_operation()) return resume(/*has_result=*/false);
    }
  }

  void complete() {
    if (!claim_operation()) return;
    result_.set(1);
    if (state_.wake()) resume(/*has_result=*/true);
  }

  void give_reason() { reason_.set(1); }
  void cancel() {
    if (state_.request_cancel()) let_go();
  }

  void expire() {
    has_expired_ = true;
    if (state_.expire()) let_go();
  }

  void verify() override {
    require(resumptions_.get() == 1, "the fiber is resumed exactly once");
    require(withdrawals_.get() <= (heeded_ == heeding::both || has_expired_ ? 1 : 0),
            "a wait is withdrawn once at most, and in a shield only by an expiry");
    state_.clear_expiry();
    require(state_.let_go(heeding::expiry) == fiber_state::after_wait::let_go,
            "nothing is left over for the next wait");
    require(state_.is_cancel_requested() != has_expired_, "cancellation stays in force, and an expiry is none");
  }

 private:
  // Relaxed, so that only `fiber_state` orders the threads.
  bool claim_operation() { return !is_claimed_.exchange(true, detail::relaxed); }

  void resume(bool has_result) {
    frame_.increment();
    resumptions_.increment();
    require(result_.get() == (has_result ? 1 : 0), "the fiber sees the result if and only if it was woken");
  }

  heeding heeded_;
  bool has_expired_ = false;
  fiber_state state_;
  detail::atomic<bool> is_claimed_{false};
  plain frame_;
  plain result_;
  plain reason_;
  plain withdrawals_;
  plain resumptions_;
};

template <bool IsShielded>
struct wake_against_cancel final : waiting_fiber {
  wake_against_cancel() : waiting_fiber{IsShielded} {}

  void run_thread(unsigned index) override {
    if (index == 0) return let_go();
    if (index == 1) return complete();
    give_reason();
    cancel();
  }
};

struct wake_against_expiry final : waiting_fiber {
  wake_against_expiry() : waiting_fiber{/*is_shielded=*/true} { give_reason(); }

  void run_thread(unsigned index) override {
    if (index == 0) return let_go();
    index == 1 ? complete() : expire();
  }
};

struct two_cancellations final : waiting_fiber {
  two_cancellations() { give_reason(); }
  void run_thread(unsigned index) override { index == 0 ? let_go() : cancel(); }
};

TEST(fiber_state, a_wake_and_a_cancellation_resume_the_fiber_once) { EXPECT_TRUE(holds<wake_against_cancel<false>>()); }

TEST(fiber_state, a_shielded_wait_ends_only_by_its_wake) { EXPECT_TRUE(holds<wake_against_cancel<true>>()); }

TEST(fiber_state, a_wake_and_an_expiry_resume_the_fiber_once) { EXPECT_TRUE(holds<wake_against_expiry>()); }

TEST(fiber_state, cancellation_alone_ends_a_wait_once) { EXPECT_TRUE(holds<two_cancellations>()); }

TEST(fiber_state, weaker_orders_are_caught) {
  using racing = wake_against_cancel<false>;
  EXPECT_TRUE(breaks_with_weaker<racing>(access::update, "fiber_state::wake("));
  EXPECT_TRUE(breaks_with_weaker<racing>(access::update, "fiber_state::request_cancel("));
  EXPECT_TRUE(breaks_with_weaker<racing>(access::update, "fiber_state::let_go("));
  EXPECT_TRUE(breaks_with_weaker<racing>(access::load, "fiber_state::let_go("));
}

/// A worker starts a queued fiber while its owner takes it back and a third thread cancels it.
class start_against_retraction final : public scenario {
  void run_thread(unsigned index) override {
    if (index != 0) require(!state_.request_cancel(), "a queued fiber stays held by its queue");
    if (index != 2 && state_.claim()) work_taken_.increment();
  }
  void verify() override { require(work_taken_.get() == 1, "exactly one side gets the work"); }

  fiber_state state_;
  plain work_taken_;
};

TEST(fiber_state, queued_work_is_started_or_taken_back_but_not_both) { EXPECT_TRUE(holds<start_against_retraction>()); }

/// An executor ends a root while its owner does `act_as_owner`.
class ending_root : public scenario, detail::root_observer {
 protected:
  virtual void act_as_owner() = 0;

  bool observe() {
    observers_state_.set(1);
    return root_->join.observe(*this);
  }

  bool has_ended() { return root_->join.has_ended(); }

  void take_result() {
    require(root_->result.get() == 1, "the owner sees the result");
    abandon();
  }

  void abandon() {
    root_->owners_note.set(1);
    if (!root_->join.abandon()) destroy();
  }

 private:
  struct root {
    detail::join_state join;
    plain result;
    plain owners_note;
  };

  void run_thread(unsigned index) final {
    if (index == 0) end();
    if (index == 1) act_as_owner();
  }

  void end() {
    root_->result.set(1);
    const auto found = root_->join.end();
    if (found.is_abandoned) destroy();
    // The real `root` is only declared here, and the observer does not look at it.
    if (found.observer != nullptr) found.observer->root_ended(*reinterpret_cast<detail::root*>(root_));
  }

  void root_ended(detail::root& /*ended*/) noexcept final {
    require(observers_state_.get() == 1, "the executor sees the observer whole");
    take_result();
  }

  void destroy() {
    require(root_->result.get() == 1 && root_->owners_note.get() == 1, "both sides are done with the root");
    destructions_.increment();
    delete root_;
  }

  void verify() final { require(destructions_.get() == 1, "the root is destroyed exactly once"); }

  root* root_ = new root;
  plain observers_state_;
  plain destructions_;
};

struct dropped_handle final : ending_root {
  void act_as_owner() override { abandon(); }
};

struct polled_handle final : ending_root {
  void act_as_owner() override { has_ended() ? take_result() : abandon(); }
};

struct awaited_handle final : ending_root {
  void act_as_owner() override {
    if (observe()) return;
    require(has_ended(), "only the end refuses an observer");
    take_result();
  }
};

/// The owner's wait is cancelled while the root ends.
class withdrawn_wait final : public scenario, detail::root_observer {
  void run_thread(unsigned index) override {
    if (index == 0 && join_.end().observer == this) calls_.increment();
    if (index == 1) expects_call_ = join_.observe(*this) && !join_.unobserve(*this);
  }
  void root_ended(detail::root& /*ended*/) noexcept override {}
  void verify() override {
    require(calls_.get() == (expects_call_ ? 1 : 0), "an observer is called if and only if it could not be removed");
    require(join_.has_ended(), "the root has ended");
  }

  detail::join_state join_;
  plain calls_;
  bool expects_call_ = false;
};

TEST(join_state, a_dropped_root_is_destroyed_once_by_whoever_comes_second) { EXPECT_TRUE(holds<dropped_handle>()); }

TEST(join_state, an_owner_that_sees_the_end_sees_the_result) { EXPECT_TRUE(holds<polled_handle>()); }

TEST(join_state, a_waiting_owner_gets_the_result_once) { EXPECT_TRUE(holds<awaited_handle>()); }

TEST(join_state, an_observer_is_removed_or_called_but_not_both) { EXPECT_TRUE(holds<withdrawn_wait>()); }

TEST(join_state, weaker_orders_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<dropped_handle>(access::load, "join_state::end("));
  EXPECT_TRUE(breaks_with_weaker<dropped_handle>(access::update, "join_state::end("));
  EXPECT_TRUE(breaks_with_weaker<awaited_handle>(access::update, "join_state::replace("));
  EXPECT_TRUE(breaks_with_weaker<polled_handle>(access::load, "join_state::has_ended("));
}

}  // namespace
}  // namespace heddle::model
