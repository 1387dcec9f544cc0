// What a worker does without atomic operations while it is alone, and what happens when another thread turns up.
#include <latch>

#include <heddle/core/asymmetric_fence.hpp>

#include "support/forked_child.hpp"
#include "support/sandbox.hpp"
#include "support/support.hpp"

namespace heddle::testing {
namespace {

class lone_workers : public ::testing::Test {
 protected:
  static constexpr int rounds = 30;
  /// Enough for a lock to favour the worker, or for a deque to drop its fence.
  static constexpr int streak = 3 * detail::biased_lock::streak_for_favour;

  void SetUp() override {
    detail::prepare_heavy_fences();
    await_light_fences();
  }
  static void await_light_fences() { ASSERT_TRUE(eventually(detail::may_begin_light_fences)); }

  static task<int> count_leaves(int leaves) {
    if (leaves == 1) co_return 1;
    const auto [left, right] = co_await when_all(count_leaves(leaves / 2), count_leaves(leaves - (leaves / 2)));
    co_return left + right;
  }

  loop first{"first"};
  loop second{"second"};
};

TEST_F(lone_workers, share_a_mutex_with_a_latecomer) {
  mutex lock;
  int total = 0;
  const auto add = [&](int times) -> task<> {
    for (int i = 0; i < times; ++i) {
      const auto guard = co_await lock.lock();
      ++total;
    }
  };
  for (int round = 0; round < rounds; ++round) {
    await_light_fences();
    block_on(first, add(streak));
    auto busy = spawn(first, add(streak));
    block_on(second, add(100));
    busy.get();
  }
  EXPECT_EQ(total, rounds * ((2 * streak) + 100));
}

TEST_F(lone_workers, share_both_ends_of_a_channel_with_a_latecomer) {
  auto ends = channel<std::unique_ptr<int>>(64);
  const auto produce = [&](int count) -> task<> {
    for (int i = 0; i < count; ++i) EXPECT_TRUE(co_await ends.tx.send(std::make_unique<int>(1)));
  };
  const auto consume = [&]() -> task<int> {
    int sum = 0;
    while (const auto item = co_await ends.rx.recv()) sum += **item;
    co_return sum;
  };
  auto consumer = spawn(first, consume);
  int taken_here = 0;
  for (int round = 0; round < rounds; ++round) {
    await_light_fences();
    block_on(first, produce(streak));
    auto busy = spawn(first, produce(streak));
    if (const auto item = ends.rx.try_recv()) taken_here += **item;
    block_on(second, produce(10));
    busy.get();
  }
  ends.tx.close();
  EXPECT_EQ(consumer.get() + taken_here, rounds * ((2 * streak) + 10));
}

TEST_F(lone_workers, let_one_of_two_threads_cancel_each_timer) {
  std::vector<timer> timers(streak);
  const auto cancel_all = [](std::vector<timer> copies) {
    return std::ranges::count_if(copies, [](timer& each) { return each.cancel(); });
  };
  for (int round = 0; round < rounds / 3; ++round) {
    await_light_fences();
    block_on(first, [&] {
      for (timer& each : timers) each = first.post_after(forever, "never", [] {});
    });
    auto at_home = spawn(first, [&] { return cancel_all(timers); });
    const auto elsewhere = cancel_all(timers);
    EXPECT_EQ(at_home.get() + elsewhere, streak);
  }
}

TEST_F(lone_workers, may_cancel_a_timer_while_another_thread_copies_it) {
  std::atomic<int> destroyed = 0;
  std::vector<timer> timers(streak);
  for (timer& each : timers) each = first.post_after(forever, "never", [note = on_exit{destroyed}] {});
  auto cancelling = spawn(first, [&] { std::ranges::for_each(timers, &timer::cancel); });
  while (!cancelling.is_done()) EXPECT_EQ(std::vector{timers}.size(), timers.size());
  EXPECT_EQ(destroyed, streak);
}

TEST_F(lone_workers, can_be_robbed_while_they_compute) {
  const pool cpu{"cpu", {.threads = 2}};
  for (int round = 0; round < rounds / 3; ++round) {
    await_light_fences();
    std::latch met{2};
    const auto meet = [&] { met.arrive_and_wait(); };
    blocker other{cpu};
    block_on(cpu, [&]() -> task<> {
      EXPECT_EQ(co_await count_leaves(streak), streak);
      co_await when_all([&] { other.release(), meet(); }, meet);
    });
  }
}

TEST_F(lone_workers, have_what_they_spawn_and_post_taken_while_they_compute) {
  const pool cpu{"cpu", {.threads = 2}};
  for (int round = 0; round < rounds / 3; ++round) {
    await_light_fences();
    const auto met = std::make_shared<std::latch>(3);
    blocker other{cpu};
    block_on(cpu, [&]() -> task<> {
      for (int i = 0; i < streak; ++i) co_await yield();
      other.release();
      spawn(cpu, [met] { met->count_down(); });
      cpu.post([met] { met->count_down(); });
      met->arrive_and_wait();
    });
  }
  EXPECT_GT(cpu.stats().steals, 0);
}

TEST_F(lone_workers, turn_to_urgent_outside_and_low_work_and_retire_while_they_only_yield) {
  pool cpu{"cpu", {.threads = 2}};
  const auto keep_yielding = []() -> task<> {
    while (true) co_await yield();
  };
  for (int i = 0; i < 4; ++i) spawn(cpu, keep_yielding, {.name = "yielder"});
  ASSERT_TRUE(eventually([&] { return cpu.stats().handler("yielder").count > 4 * streak; }));
  for (const priority level : {priority::high, priority::normal, priority::low}) {
    EXPECT_EQ(block_on(cpu, current_priority, {.priority = level}), level);
  }
  cpu.resize(1);
  EXPECT_TRUE(eventually([&] { return cpu.stats().threads == 1; }));
}

TEST(heavy_fences, are_given_up_when_a_sandbox_comes_to_refuse_them) {
  const auto in_child = [] {
    detail::prepare_heavy_fences();
    if (!eventually(detail::may_begin_light_fences)) return 1;
    detail::biased_lock lock;
    detail::lock_user favourite;
    for (int i = 0; i < detail::biased_lock::streak_for_favour; ++i) {
      const detail::biased_lock::brief held{lock, detail::biased_lock::contention::spin, &favourite};
    }
    if (!lock.is_favourite(&favourite)) return 2;
    refuse(SYS_membarrier, EPERM);
    lock.end_favour(nullptr);
    return lock.is_favourite(&favourite) || detail::may_begin_light_fences() ? 3 : 0;
  };
  EXPECT_EQ(status_of_child(in_child), 0);
}

}  // namespace
}  // namespace heddle::testing
