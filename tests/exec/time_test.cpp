#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <random>

#include "driver/timer_wheel.hpp"
#include "support/support.hpp"

namespace heddle::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct timers : ::testing::Test {
  error_log errors;
  loop io{"io"};
};

TEST(time_spans, any_duration_converts_by_rounding_up_and_saturating) {
  using std::chrono::duration;
  EXPECT_EQ(time_span{1.5s}.get(), 1500ms);
  EXPECT_EQ((time_span{duration<int, std::pico>{1}}.get()), 1ns);
  EXPECT_EQ((time_span{duration<std::int64_t, std::ratio<1, 3>>{20'000'000'000}}.get() / 1s), 6'666'666'666);
  EXPECT_EQ(time_span{std::chrono::years::max()}.get(), clock::duration::max());
  EXPECT_EQ(time_span{duration<std::uint64_t>::max()}.after(clock::now()), clock::time_point::max());
  EXPECT_EQ(time_span{duration<double>{std::numeric_limits<double>::infinity()}}.get(), clock::duration::max());
  EXPECT_LT(time_span{std::chrono::hours::min()}.get(), 0ns);
}

TEST(timer_wheels, random_timers_expire_once_in_order_and_never_early) {
  struct entry final : detail::timer_entry {
    using timer_entry::set_deadline;
    void expire() noexcept override { on_expiry(); }
    std::function<void()> on_expiry;
  };
  std::mt19937_64 random{7};
  auto now = clock::time_point{123'456'789ns};
  auto latest = clock::time_point::min();
  detail::timer_wheel wheel{now};
  std::vector<entry> entries(5000);
  std::size_t ended = 0;
  for (entry& each : entries) {
    each.on_expiry = [&] {
      EXPECT_LE(each.deadline(), now);
      EXPECT_GE(each.deadline(), std::exchange(latest, each.deadline()));
      ++ended;
    };
    each.set_deadline(now + ((random() >> (8 + (random() % 50))) * 1ns));
    wheel.insert(each);
    if (entry& victim = entries[random() % entries.size()]; victim.is_linked() && random() % 4 == 0) {
      victim.unlink();
      ++ended;
    }
    wheel.advance(now += (random() >> (20 + (random() % 40))) * 1ns);
    ASSERT_GT(wheel.next_due(), now);
    if (random() % 50 == 0) {
      wheel.for_each([&](const detail::timer_entry& left) { ASSERT_GT(left.deadline() + 33us, wheel.next_due()); });
    }
  }
  while (wheel.next_due() != clock::time_point::max()) wheel.advance(now = wheel.next_due());
  EXPECT_EQ(ended, entries.size());
}

TEST_F(timers, sleeps_are_never_early) {
  block_on(io, []() -> task<> {
    for (auto delay = 0us; delay < 600us; delay += 17us) {
      const auto began = clock::now();
      co_await sleep_for(delay);
      EXPECT_GE(clock::now() - began, delay);
      co_await sleep_until(began + (2 * delay));
      EXPECT_GE(clock::now() - began, 2 * delay);
    }
    co_await sleep_until(clock::time_point::min());
  });
}

TEST_F(timers, an_earlier_timer_from_another_thread_wakes_a_sleeping_loop) {
  io.post_after(1h, [] {});
  flush(io);
  event fired;
  io.post_after(1ms, "soon", [&] { fired.set(); });
  block_on(io, fired.wait());
  EXPECT_EQ(io.stats().handler("soon").count, 1);
}

TEST_F(timers, a_cancel_that_races_with_expiry_has_one_outcome) {
  constexpr int rounds = 3000;
  std::atomic<int> fired = 0;
  std::atomic<int> freed = 0;
  int stopped = 0;
  for (int round = 0; round < rounds; ++round) {
    timer racing = io.post_after(20us, [&, note = on_exit{freed}] { ++fired; });
    compute_for(round % 100 * 2us);
    stopped += racing.cancel() ? 1 : 0;
    ASSERT_FALSE(racing.cancel());
  }
  io.stop();
  EXPECT_EQ(fired + stopped, rounds);
  EXPECT_EQ(freed, rounds);
}

TEST_F(timers, a_timer_that_is_due_but_has_not_run_can_still_be_cancelled) {
  timer second;
  bool was_cancelled = false;
  block_on(io, [&] {
    io.post_after(0s, [&] { was_cancelled = second.cancel(); });
    second = io.post_after(0s, [] { FAIL(); });
  });
  block_on(io, sleep_for(1ms));
  EXPECT_TRUE(was_cancelled);
}

TEST_F(timers, timers_fire_while_the_loop_is_flooded) {
  std::atomic<bool> has_fired = false;
  std::function<void()> flood = [&] {
    if (!has_fired) io.post(flood);
  };
  for (int i = 0; i < 64; ++i) io.post(flood);
  io.post_after(2ms, [&] { has_fired = true; });
  EXPECT_TRUE(eventually([&] { return has_fired.load(); }));
  io.stop();
}

TEST_F(timers, a_due_timer_waits_for_a_turn_of_the_loop_and_not_for_its_backlog) {
  constexpr int backlog = 20'000;
  int handled = 0;
  int handled_first = -1;
  blocker stuck{io};
  for (int i = 0; i < backlog; ++i) io.post([&] { ++handled; });
  io.post_after(0s, [&] { handled_first = handled; });
  compute_for(1ms);  // The wheel rounds a deadline up, by as much as thousands of these handlers take.
  stuck.release();
  flush(io);
  io.stop();
  EXPECT_THAT(handled_first, ::testing::AllOf(::testing::Ge(0), ::testing::Lt(backlog / 10)));
}

TEST_F(timers, one_tick_follows_a_stall) {
  block_on(io, []() -> task<> {
    interval ticks{2ms};
    co_await ticks.next();
    std::this_thread::sleep_for(20ms);
    const auto resumed = clock::now();
    co_await ticks.next();
    co_await ticks.next();
    EXPECT_GE(clock::now() - resumed, 2ms);
  });
}

TEST_F(timers, a_period_must_be_positive) {
  EXPECT_THROW(interval{0s}, std::invalid_argument);
  EXPECT_THAT([&] { static_cast<void>(io.every(-1ms, [] {})); }, throws_with<std::invalid_argument>("above zero"));
}

TEST_F(timers, a_periodic_counts_exactly_its_runs_and_survives_their_failures) {
  std::atomic<int> runs = 0;
  {
    const periodic job = io.every(1ms, "job", [&] {
      if (++runs == 1) throw test_error{};
    });
    ASSERT_TRUE(eventually([&] { return runs >= 3; }));
    block_on(io, [&] { io.request_stop(); });
    io.stop();
  }
  const handler_stats job = io.stats().handler("job");
  EXPECT_THAT(job.count - runs, ::testing::Le(1));  // One may have been due, and so queued, at the stop.
  EXPECT_EQ(job.failed, 1);
  EXPECT_EQ(io.stats().tasks_live, 0);
  EXPECT_THAT(errors.entries(), ElementsAre("io/job: test error"));
  EXPECT_THROW(static_cast<void>(io.every(1ms, [] {})), executor_stopped);
}

TEST_F(timers, a_periodic_records_its_delay_from_the_due_time) {
  event has_run;
  const periodic job = block_on(io, [&]() -> task<periodic> {
    periodic made = io.every(1h, "job", [&] { has_run.set(); }, {.first_after = 1ms});
    co_await yield();
    std::this_thread::sleep_for(21ms);
    co_await has_run.wait();
    co_return made;
  });
  EXPECT_GE(io.stats().handler("job").queue.max, 20ms);
}

TEST_F(timers, asynchronous_runs_never_overlap_and_a_fixed_delay_separates_them) {
  std::vector<clock::time_point> edges;
  event enough;
  const auto run = [&]() -> task<> {
    edges.push_back(clock::now());
    co_await sleep_for(3ms);
    edges.push_back(clock::now());
    if (edges.size() == 6) enough.set();
  };
  periodic job = io.every(1ms, "job", run, {.pace = pace::fixed_delay, .jitter = 1ms});
  block_on(io, enough.wait());
  block_on(io, job.stop());
  for (std::size_t i = 1; i < 6; ++i) EXPECT_GE(edges[i] - edges[i - 1], i % 2 == 1 ? 3ms : 1ms);
}

TEST_F(timers, a_destroyed_periodic_is_not_running_and_never_runs_again) {
  for (int round = 0; round < 300; ++round) {
    auto state = std::make_unique<int>(0);
    std::atomic<int> freed = 0;
    {
      const periodic job = io.every(10us, [target = state.get(), note = on_exit{freed}] {
        compute_for(20us);
        ++*target;
      });
      compute_for(round * 1us);
    }
    ASSERT_EQ(freed, 1);
  }
}

TEST_F(timers, a_periodic_may_end_itself) {
  std::optional<periodic> plain;
  std::optional<periodic> asynchronous;
  int runs = 0;
  block_on(io, [&]() -> task<> {
    plain = io.every(1ms, [&] {
      plain.reset();
      ++runs;
    });
    asynchronous = io.every(1ms, [&]() -> task<> {
      co_await asynchronous->stop();
      co_await yield();
      ++runs;
    });
    while (runs < 2) co_await sleep_for(1ms);
    co_await sleep_for(5ms);
  });
  EXPECT_EQ(runs, 2);
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_F(timers, stop_awaits_a_run_and_destroying_instead_is_named) {
  std::atomic<int> unwound = 0;
  event has_begun;
  const auto run = [&] {
    has_begun.set();
    return hang(unwound);
  };
  block_on(io, [&]() -> task<> {
    periodic stopped = io.every(1ms, run);
    co_await has_begun.wait();
    co_await stopped.stop();
    EXPECT_EQ(unwound, 1);
    EXPECT_THAT(errors.entries(), IsEmpty());

    has_begun.reset();
    const periodic destroyed = io.every(1ms, run);
    co_await has_begun.wait();
  });
  io.stop();
  EXPECT_EQ(unwound, 2);
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("co_await its stop()")));
}

TEST_F(timers, a_periodic_may_end_itself_from_a_child_on_another_executor) {
  const loop other{"other"};
  event is_over;
  periodic job;
  const auto run = [&]() -> task<> {
    co_await with_scope([&](scope& children) { children.spawn(on(other, [&] { return job.stop(); })); });
    is_over.set();
  };
  block_on(io, [&] { job = io.every(1ms, run); });
  block_on(io, is_over.wait());
  io.stop();
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_F(timers, a_periodic_destroyed_on_its_own_blocking_pool_is_waited_for) {
  const blocking_pool disk{"disk"};
  std::atomic<int> depth = 0;
  periodic job = disk.every(1ms, [&] {
    ++depth;
    EXPECT_TRUE(eventually(is_cancelled));
    --depth;
  });
  ASSERT_TRUE(eventually([&] { return depth == 1; }));
  EXPECT_EQ(block_on(disk,
                     [&] {
                       job = {};
                       return depth.load();
                     }),
            0);
}

}  // namespace
}  // namespace heddle::testing
