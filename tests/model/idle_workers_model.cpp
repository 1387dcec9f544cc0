#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/open_queue.hpp"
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

  /// As `worker::push_pool_job` does.
  void post(std::size_t count) {
    while (count-- != 0) jobs_.push(1);
    if (jobs_.is_favoured(users_.data()) && !is_anyone_resting()) return;
    jobs_.publish();
    if (is_anyone_resting()) summon();
  }

  void earn_favour() {
    int job = 0;
    jobs_.pop(job, users_.data());
  }

  void dismiss_all() {
    must_leave_.store(true, detail::seq_cst);
    idle_.ring();
    idle_.bell().wake(std::numeric_limits<int>::max());
  }

 private:
  void run_thread(unsigned index) final { index == 0 ? keep_busy() : work(users_.at(index)); }

  void work(detail::lock_user& self) {
    idle_.begin_search();
    std::array<int, 1> job{};
    while (!must_leave() && jobs_.take(job, 2, nullptr).empty()) sleep(self);
    if (idle_.end_search() && is_anyone_resting() && !jobs_.empty()) summon();
  }

  void sleep(const detail::lock_user& self) {
    resting_.fetch_add(1, detail::seq_cst);
    jobs_.catch_up(&self);
    detail::backoff token_wait;
    idle_.sleep([&] { return must_leave() || !jobs_.empty(); },
                [&](std::uint32_t seen) { idle_.bell().sleep_while(seen); }, [&] { token_wait.wait(); });
    resting_.fetch_sub(1, detail::seq_cst);
  }

  [[nodiscard]] bool is_anyone_resting() const { return resting_.load(detail::seq_cst) != 0; }

  void summon() {
    if (idle_.summon() == idle_workers::answer::wake_one) idle_.bell().wake(1);
  }

  [[nodiscard]] bool must_leave() const { return must_leave_.load(detail::seq_cst); }

  void verify() final {
    require(!idle_.is_anyone_idle(), "no worker is still counted as searching or asleep");
    require(!idle_.has_token(), "no token is left over");
  }

  idle_workers idle_;
  detail::open_queue<int> jobs_;
  std::array<detail::lock_user, most_threads> users_;
  detail::atomic<int> resting_{0};
  detail::atomic<bool> must_leave_{false};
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

struct jobs_from_a_favourite final : small_pool {
  void keep_busy() override {
    earn_favour();
    post(2);
  }
};

struct dismissal_after_a_job final : small_pool {
  void keep_busy() override {
    post(1);
    dismiss_all();
  }
};

TEST(idle_workers, no_job_waits_while_a_worker_sleeps) { EXPECT_TRUE(holds<jobs_one_by_one>()); }

TEST(idle_workers, the_last_searcher_wakes_another_for_what_is_left) { EXPECT_TRUE(holds<jobs_in_a_batch>()); }

TEST(idle_workers, nor_does_a_job_that_was_queued_without_a_fence) {
  const with_light_fences allowed;
  EXPECT_TRUE(holds<jobs_from_a_favourite>());
  EXPECT_TRUE(breaks_with_weaker<jobs_from_a_favourite>(access::fence, "heavy_fence("));
}

TEST(idle_workers, a_ring_gets_every_sleeper_up) { EXPECT_TRUE(holds<dismissal_after_a_job>()); }

TEST(idle_workers, weaker_orders_on_the_queueing_side_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::store, "::publish("));
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::load, "idle_workers::summon("));
}

TEST(idle_workers, weaker_orders_on_the_searching_side_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::update, "idle_workers::begin_sleep("));
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::update, "idle_workers::end_search("));
  EXPECT_TRUE(breaks_with_weaker<jobs_one_by_one>(access::load, "::empty("));
}

}  // namespace
}  // namespace heddle::model
