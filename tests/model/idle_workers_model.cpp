#include <cstddef>
#include <cstdint>
#include <limits>

#include <heddle/core/work_deque.hpp>

#include "core/platform.hpp"
#include "exec/idle_workers.hpp"
#include "model/checker.hpp"

namespace heddle::model {
namespace {

using detail::idle_workers;

/// Two workers look for a job while a third is busy queueing. A job keeps its worker for good, so a job that nobody is
/// woken for leaves a worker asleep, which the checker reports as a deadlock.
class small_pool : public scenario {
 protected:
  small_pool() { jobs_.reserve(2); }

  virtual void keep_busy() = 0;

  void post(std::size_t count) {
    jobs_.push<detail::seq_cst>(count, [this](std::size_t) { return &job_; });
    summon();
  }

  void dismiss_all() {
    must_leave_.store(true, detail::seq_cst);
    idle_.ring();
    idle_.bell().wake(std::numeric_limits<int>::max());
  }

 private:
  void run_thread(unsigned index) final { index == 0 ? keep_busy() : work(); }

  void work() {
    idle_.begin_search();
    while (!must_leave() && jobs_.steal() == nullptr) sleep();
    if (idle_.end_search() && !jobs_.empty()) summon();
  }

  void sleep() {
    detail::backoff token_wait;
    idle_.sleep([&] { return must_leave() || !jobs_.empty(); },
                [&](std::uint32_t seen) { idle_.bell().sleep_while(seen); }, [&] { token_wait.wait(); });
  }

  void summon() {
    if (idle_.summon() == idle_workers::answer::wake_one) idle_.bell().wake(1);
  }

  [[nodiscard]] bool must_leave() const { return must_leave_.load(detail::seq_cst); }

  void verify() final {
    require(!idle_.is_anyone_idle(), "no worker is still counted as searching or asleep");
    require(!idle_.has_token(), "no token is left over");
  }

  idle_workers idle_;
  detail::work_deque<int> jobs_{2};
  detail::atomic<bool> must_leave_{false};
  int job_ = 0;
};

struct jobs_one_by_one final : small_pool {
  void keep_busy() override {
    post(1);
    post(1);
  }
};

struct jobs_in_a_batch final : small_pool {
  void keep_busy() override { post(2); }
};

struct dismissal_after_a_job final : small_pool {
  void keep_busy() override {
    post(1);
    dismiss_all();
  }
};

TEST(idle_workers, no_job_waits_while_a_worker_sleeps) { EXPECT_TRUE(holds<jobs_one_by_one>()); }

TEST(idle_workers, the_last_searcher_wakes_another_for_what_is_left) { EXPECT_TRUE(holds<jobs_in_a_batch>()); }

TEST(idle_workers, a_ring_gets_every_sleeper_up) { EXPECT_TRUE(holds<dismissal_after_a_job>()); }

TEST(idle_workers, weaker_orders_on_the_queueing_side_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::store, "::push("));
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::load, "idle_workers::summon("));
}

TEST(idle_workers, weaker_orders_on_the_searching_side_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::update, "idle_workers::begin_sleep("));
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::update, "idle_workers::end_search("));
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::load, "::empty("));
}

}  // namespace
}  // namespace heddle::model
