#include <algorithm>
#include <latch>

#include "support/executors_fixture.hpp"

namespace heddle::testing {
namespace {

/// The callers are on `io`, and their work ends on `cpu`.
class handing_over : public executors_fixture {
 protected:
  /// Starts a call whose work gives 7 once `may_end_` opens, and returns when the caller waits for it.
  join_handle<int> begin_call(const on_options& options = {}) {
    const auto work = [this] {
      has_begun_ = true;
      may_end_.wait();
      return 7;
    };
    auto caller = spawn(io, on(cpu, work, options), {.name = "caller"});
    EXPECT_TRUE(eventually([&] { return has_begun_.load(); }));
    quiesce(io);
    return caller;
  }

  /// While `io` is held: lets the work end, and returns when the caller has been sent its result.
  void end_work() {
    may_end_.count_down();
    EXPECT_TRUE(eventually([&] { return io.stats().handler("caller").waiting == 1; }));
  }

 private:
  std::atomic<bool> has_begun_ = false;
  std::latch may_end_{1};
};

TEST_F(handing_over, a_result_on_its_way_is_kept_by_a_caller_that_would_abandon_the_work) {
  auto caller = begin_call({.abandon_on_cancel = true});
  blocker held{io};
  end_work();
  caller.cancel();
  held.release();
  EXPECT_EQ(caller.get(), 7);
}

TEST_F(handing_over, a_result_that_follows_a_cancellation_into_the_queue_is_kept) {
  auto caller = begin_call();
  blocker held{io};
  caller.cancel();
  end_work();
  held.release();
  EXPECT_EQ(caller.get(), 7);
}

TEST_F(handing_over, a_caller_whose_result_is_on_its_way_is_dumped_as_ready) {
  auto caller = begin_call();
  const task_dump dump = block_on(io, [this] {
    end_work();
    return collect_tasks({.patience = forever});
  });
  const auto group = std::ranges::find(dump.groups, "caller", &task_group::name);
  ASSERT_NE(group, dump.groups.end());
  EXPECT_EQ(group->state, task_state::ready);
  EXPECT_EQ(caller.get(), 7);
}

TEST_F(handing_over, a_caller_resumes_at_its_own_priority_whatever_the_work_had) {
  auto caller = begin_call({.priority = priority::low});
  blocker held{io};
  end_work();
  auto later = spawn(io, [this] { return io.stats().handler("caller").waiting; });
  held.release();
  EXPECT_EQ(later.get(), 0);
  EXPECT_EQ(caller.get(), 7);
}

}  // namespace
}  // namespace heddle::testing
