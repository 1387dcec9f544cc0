#include <pthread.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <latch>
#include <optional>
#include <stop_token>
#include <system_error>

#include "exec/cpus.hpp"
#include "support/support.hpp"
#include "support/temporary_folder.hpp"
#include "support/thread_starvation.hpp"

namespace heddle::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct blocking_pools : ::testing::Test {
  error_log errors;
  loop io{"io"};
};

TEST_F(blocking_pools, results_and_exceptions_come_back) {
  EXPECT_EQ(block_on(io, blocking([] { return 3; })), 3);
  EXPECT_THROW(block_on(io, blocking([] { throw test_error{}; })), test_error);
  EXPECT_THROW((blocking_pool{"none", {.max_threads = 0}}), std::invalid_argument);
}

TEST_F(blocking_pools, threads_come_on_demand_up_to_the_cap_and_leave_when_idle) {
  blocking_pool disk{"disk", {.max_threads = 3, .keep_alive = 1ms}};
  EXPECT_EQ(disk.stats().threads, 0);
  for (int round = 0; round < 2; ++round) {
    std::vector<blocker> stuck;
    for (int i = 0; i < 3; ++i) stuck.emplace_back(disk);
    auto fourth = spawn(disk, [] {});
    EXPECT_EQ(disk.stats().threads, 3);
    EXPECT_FALSE(fourth.is_done());
    stuck.clear();
    fourth.get();
    EXPECT_TRUE(eventually([&] { return disk.stats().threads == 1; }));
  }
}

TEST_F(blocking_pools, resizing_under_load_loses_nothing) {
  blocking_pool disk{"disk", {.max_threads = 1}};
  blocker stuck{disk};
  auto waiting = spawn(disk, ready(1));
  disk.resize(2);
  EXPECT_EQ(waiting.get(), 1);
  stuck.release();
  std::atomic<int> runs = 0;
  for (int i = 0; i < 5000; ++i) {
    disk.post([&] { ++runs; });
    if (i % 50 == 0) disk.resize(1 + (i / 50 % 5));
  }
  disk.resize(1);
  EXPECT_TRUE(eventually([&] { return disk.stats().threads == 1; }));
  disk.stop();
  EXPECT_EQ(runs, 5000);
}

TEST_F(blocking_pools, a_full_queue_makes_callers_wait_in_order) {
  blocking_pool disk{"disk", {.max_threads = 1, .max_queued = 2}};
  blocker stuck{disk};
  std::vector<int> order;
  std::vector<join_handle<>> calls;
  for (int i = 0; i < 6; ++i) {
    calls.push_back(spawn(io, on(disk, [&, i] { order.push_back(i); })));
    quiesce(io);
  }
  EXPECT_EQ(disk.stats().queue_depth, 2);
  calls[3].cancel();
  EXPECT_THROW(calls[3].get(), task_cancelled);
  stuck.release();
  calls[5].get();
  EXPECT_THAT(order, ElementsAre(0, 1, 2, 4, 5));
}

TEST_F(blocking_pools, callers_waiting_for_room_hear_of_a_stop) {
  blocking_pool disk{"disk", {.max_threads = 1, .max_queued = 1}};
  blocker stuck{disk};
  auto queued = spawn(io, on(disk, [] { return 1; }));
  auto waiting = spawn(io, on(disk, [] { return 2; }));
  quiesce(io);
  disk.request_stop();
  EXPECT_THROW(waiting.get(), executor_stopped);
  stuck.release();
  EXPECT_EQ(queued.get(), 1);
}

TEST_F(blocking_pools, a_running_function_is_told_to_stop_and_waited_for) {
  std::latch has_begun{1};
  auto call = spawn(io, blocking([&](const std::stop_token& stop) {
                      has_begun.count_down();
                      return eventually([&] { return stop.stop_requested(); });
                    }));
  has_begun.wait();
  call.cancel();
  EXPECT_TRUE(call.get());
}

TEST_F(blocking_pools, an_abandoned_call_is_not_waited_for_and_its_failure_is_reported) {
  blocking_pool disk{"disk"};
  std::latch has_begun{1};
  std::latch may_end{1};
  const auto hung = [&] {
    has_begun.count_down();
    may_end.wait();
    throw test_error{"too late"};
  };
  auto call = spawn(io, on(disk, hung, {.abandon_on_cancel = true}));
  has_begun.wait();
  call.cancel();
  EXPECT_THROW(call.get(), task_cancelled);
  may_end.count_down();
  disk.stop();
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("too late")));
}

TEST_F(blocking_pools, stop_for_names_a_job_that_never_ends) {
  std::optional<blocking_pool> disk{std::in_place, "disk"};
  blocker stuck{*disk, "fsync"};
  EXPECT_THAT(disk->stop_for(5ms), ElementsAre("fsync"));
  disk.reset();
  stuck.release();
  EXPECT_TRUE(eventually([] { return std::ranges::count(snapshot(), "disk", &executor_stats::name) == 0; }));
}

TEST_F(blocking_pools, timers_work_and_die_with_the_pool) {
  blocking_pool disk{"disk"};
  std::atomic<int> freed = 0;
  event fired;
  disk.post_after(1h, [note = on_exit{freed}] {});
  disk.post_after(1ms, [&] {
    EXPECT_TRUE(disk.is_current());
    fired.set();
  });
  block_on(io, fired.wait());
  disk.stop();
  EXPECT_EQ(freed, 1);
}

TEST_F(blocking_pools, without_a_new_thread_a_job_uses_an_old_one_or_fails_visibly) {
  blocking_pool warm{"warm"};
  const blocking_pool cold{"cold"};
  blocker stuck{warm};
  const thread_starvation no_threads;
  EXPECT_THAT([&] { cold.post([] {}); }, throws_with<std::system_error>("\"cold\""));
  EXPECT_THROW(block_on(io, on(cold, [] {})), std::system_error);
  EXPECT_THAT([] { loop{"late"}; }, throws_with<std::system_error>("\"late\""));
  auto queued = spawn(warm, ready(1));
  stuck.release();
  EXPECT_EQ(queued.get(), 1);
}

TEST_F(blocking_pools, a_future_can_be_awaited_and_a_cancelled_wait_leaves_its_value) {
  std::promise<int> promised;
  std::future<int> future = promised.get_future();
  const auto await_it = [&]() -> task<int> { co_return co_await future; };
  EXPECT_THROW(block_on(io, with_timeout(1ms, await_it)), timed_out);
  auto waiting = spawn(io, await_it);
  quiesce(io);
  promised.set_value(8);
  EXPECT_EQ(waiting.get(), 8);
  EXPECT_THROW(block_on(io, await_it), std::logic_error);
  EXPECT_FALSE(block_on(io, [&]() -> task<bool> {
    co_return co_await std::async(std::launch::deferred, [&] { return io.is_current(); });
  }));
}

TEST_F(blocking_pools, the_only_thread_may_not_wait_for_its_own_pool) {
  const blocking_pool client{"client", {.max_threads = 1}};
  EXPECT_THAT([&] { block_on(client, [&] { block_on(client, [] {}); }); },
              throws_with<std::logic_error>("would block"));
}

class cgroups : public ::testing::Test {
 protected:
  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream{root / file} << text;
  }

  temporary_folder folder;
  std::filesystem::path root = folder / "root";
};

TEST_F(cgroups, the_tightest_version_2_quota_on_the_path_counts) {
  write("proc/self/mountinfo",
        "1 0 8:1 / / rw - ext4 /dev/a rw\n30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 none rw\n");
  write("proc/self/cgroup", "0::/pod/app\n");
  write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(detail::cgroup_cpu_quota(root), std::nullopt);
  write("sys/fs/cgroup/pod/cpu.max", "9223372036854775807 100000\n");
  EXPECT_EQ(detail::cpus_within_quota(128, root), 128);
  write("sys/fs/cgroup/pod/cpu.max", "200000 100000\n");
  EXPECT_EQ(detail::cpus_within_quota(128, root), 2);
  EXPECT_EQ(detail::cpus_within_quota(1, root), 1);
  write("sys/fs/cgroup/pod/app/cpu.max", "10000 100000\n");
  EXPECT_EQ(detail::cgroup_cpu_quota(root), 1);
}

TEST_F(cgroups, a_version_1_quota_is_found_under_a_container_mount) {
  write("proc/self/mountinfo",
        "30 1 0:26 /docker/abc /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "31 1 0:27 /docker/abc /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n");
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(detail::cgroup_cpu_quota(root), std::nullopt);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "250000\n");
  EXPECT_EQ(detail::cgroup_cpu_quota(root), 3);
}

TEST(cpus, the_affinity_mask_limits_them) {
  std::jthread{[] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(::sched_getcpu(), &one);
    ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(available_cpus(), 1);
  }};
}

}  // namespace
}  // namespace heddle::testing
