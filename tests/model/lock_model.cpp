#include <array>
#include <memory>

#include <heddle/core/biased_lock.hpp>
#include <heddle/core/spin_lock.hpp>
#include <heddle/core/wait_queue.hpp>

#include "model/checker.hpp"

namespace heddle::model {
namespace {

class counting_under_lock final : public scenario {
  void run_thread(unsigned /*index*/) override {
    const spin_lock::guard guard{lock_};
    count_.increment();
  }
  void verify() override { require(count_.get() == most_threads, "no update is lost"); }

  spin_lock lock_;
  plain count_;
};

class last_holder_destroys final : public scenario {
  struct guarded {
    spin_lock lock;
    plain visits;
  };

  void run_thread(unsigned /*index*/) override {
    shared_->lock.lock();
    shared_->visits.increment();
    const bool is_last = shared_->visits.get() == most_threads;
    shared_->lock.unlock();
    if (is_last) shared_.reset();
  }
  void verify() override { require(shared_ == nullptr, "one holder was the last"); }

  std::unique_ptr<guarded> shared_ = std::make_unique<guarded>();
};

TEST(spin_lock, each_holder_sees_what_the_one_before_wrote) { EXPECT_TRUE(holds<counting_under_lock>()); }

TEST(spin_lock, the_last_holder_may_destroy_it) { EXPECT_TRUE(holds<last_holder_destroys>()); }

TEST(spin_lock, weaker_orders_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<counting_under_lock>(access::update, "spin_lock::lock("));
  EXPECT_TRUE(breaks_with_weaker<counting_under_lock>(access::store, "spin_lock::unlock("));
}

/// Each thread is the favourite after one visit, and has one more that may or may not profit from that.
class changing_favourites final : public scenario {
  using biased_lock = detail::biased_lock;

  struct guarded {
    biased_lock lock;
    plain visits;
  };

  void run_thread(unsigned index) override {
    bool is_last = false;
    const auto visit = [&] {
      rl::ctx().sched();
      shared_->visits.increment();
      is_last = shared_->visits.get() == 5;
    };
    if (index == users_.size()) {
      shared_->lock.lock(nullptr);
      visit();
      shared_->lock.unlock();
    } else {
      for (int round = 0; round < 2; ++round) {
        const biased_lock::brief held{shared_->lock, biased_lock::contention::spin, &users_.at(index)};
        visit();
      }
    }
    if (is_last) shared_.reset();
  }
  void verify() override { require(shared_ == nullptr, "no update is lost"); }

  std::array<detail::lock_user, 2> users_;
  std::unique_ptr<guarded> shared_ = std::make_unique<guarded>();
};

TEST(biased_lock, excludes_a_favourite_and_the_last_holder_may_destroy_it) {
  const with_light_fences allowed;
  EXPECT_TRUE(holds<changing_favourites>());
}

TEST(biased_lock, weaker_orders_are_caught) {
  const with_light_fences allowed;
  EXPECT_TRUE(breaks_with_weaker<changing_favourites>(access::fence, "heavy_fence("));
  EXPECT_TRUE(breaks_with_weaker<changing_favourites>(access::store, "::~brief("));
  EXPECT_TRUE(breaks_with_weaker<changing_favourites>(access::load, "dismiss_favourite_unless("));
}

/// Two waiters are cancelled while a third thread hands one a result and then destroys their queue.
class cancelled_waiters final : public scenario {
 public:
  cancelled_waiters() {
    wait_queue::access waiters{*queue_};
    for (receiver& each : receivers_) waiters.enqueue(each);
  }

 private:
  struct receiver final : waiter {
    receiver() { bind(task); }

    detail::fiber task;
    plain gift;
    bool is_withdrawn = false;
  };

  void run_thread(unsigned index) override {
    if (index < receivers_.size()) {
      receivers_.at(index).is_withdrawn = receivers_.at(index).withdraw();
      return;
    }
    give();
    queue_.reset();
  }

  void give() {
    wait_queue::access waiters{*queue_};
    if (waiter* next = waiters.wake_next()) static_cast<receiver*>(next)->gift.set(1);
  }

  void verify() override {
    int gifts = 0;
    for (receiver& each : receivers_) {
      const bool is_woken =
          each.task.state.let_go(detail::fiber_state::heeding::nothing) == detail::fiber_state::after_wait::woken;
      require(is_woken != each.is_withdrawn, "a waiter is woken or withdrawn, but not both");
      require(!each.is_linked(), "no waiter is left in a list");
      if (is_woken) gifts += each.gift.get();
    }
    require(gifts == 1 || (receivers_[0].is_withdrawn && receivers_[1].is_withdrawn),
            "the result goes to a waiter that stayed, if one did");
  }

  std::array<receiver, 2> receivers_;
  std::unique_ptr<wait_queue> queue_ = std::make_unique<wait_queue>();
};

TEST(wait_queue, cancellation_loses_no_result_and_never_touches_a_destroyed_queue) {
  EXPECT_TRUE(holds<cancelled_waiters>());
}

}  // namespace
}  // namespace heddle::model
