#include <heddle/core/spin_lock.hpp>
#include <heddle/flow/lock_word.hpp>

#include "model/checker.hpp"

namespace heddle::model {
namespace {

/// Each thread wants one turn with a mutex. One that cannot have it queues, and an unlock that finds the queue serves
/// it: by freeing the word and trying again on its behalf, or by keeping the word locked for it.
template <bool HandsOver>
class contended_word final : public scenario {
  void run_thread(unsigned /*index*/) override {
    bool holds = word_.try_lock() || lock_or_queue();
    while (holds) {
      turns_.increment();
      holds = !word_.try_unlock() && serve_queue() && (HandsOver || lock_or_queue());
    }
  }

  bool lock_or_queue() {
    const spin_lock::guard guard{waiters_lock_};
    if (word_.lock_or_flag()) {
      word_.set_flag(queued_.get() != 0);
      return true;
    }
    queued_.increment();
    return false;
  }

  bool serve_queue() {
    const spin_lock::guard guard{waiters_lock_};
    require(queued_.get() != 0, "only a waiter flags the word");
    queued_.set(queued_.get() - 1);
    HandsOver ? word_.set_flag(queued_.get() != 0) : word_.unlock();
    return true;
  }

  void verify() override {
    require(turns_.get() == most_threads && queued_.get() == 0, "no waiter is forgotten");
    require(word_.try_lock(), "the word ends up free");
  }

  detail::lock_word word_;
  spin_lock waiters_lock_;
  plain queued_;
  plain turns_;
};

TEST(lock_word, holders_exclude_one_another_and_no_waiter_is_forgotten) {
  EXPECT_TRUE(holds<contended_word<false>>());
  EXPECT_TRUE(holds<contended_word<true>>());
}

TEST(lock_word, weaker_orders_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<contended_word<false>>(access::update, "lock_word::replace("));
  EXPECT_TRUE(breaks_with_weaker<contended_word<false>>(access::store, "lock_word::unlock("));
}

}  // namespace
}  // namespace heddle::model
