#include <sys/resource.h>

#include <algorithm>
#include <functional>

#include "core/histogram.hpp"
#include "core/ticker.hpp"
#include "support/support.hpp"

namespace heddle::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

struct statistics : ::testing::Test {
  error_log errors;
  loop io{"io"};
};

TEST(histograms, percentiles_are_within_seven_percent) {
  for (const std::int64_t scale : {1, 37, 1000, 3'000'000}) {
    detail::histogram durations;
    for (std::int64_t i = 1; i <= 1000; ++i) durations.record(i * scale);
    const duration_stats summary = durations.summary();
    const auto expect_near = [scale](std::chrono::nanoseconds found, double exact) {
      EXPECT_NEAR(static_cast<double>(found.count()) / static_cast<double>(scale), exact, exact * 0.07);
    };
    expect_near(summary.p50, 500);
    expect_near(summary.p90, 900);
    expect_near(summary.p99, 990);
    EXPECT_EQ(summary.max.count(), 1000 * scale);
    EXPECT_EQ(summary.total.count(), 500'500 * scale);
  }
  EXPECT_EQ(detail::histogram{}.summary().p99, 0ns);
}

TEST_F(statistics, counts_are_exact_under_dense_load_from_both_sides) {
  constexpr int each = 100'000;
  int own = 0;
  std::function<void()> chain = [&] {
    if (++own < each) io.post("own", std::ref(chain));
  };
  io.post("own", std::ref(chain));
  for (int i = 0; i < each; ++i) io.post(i % 2 == 0 ? label{"even"} : label{"odd"}, [] {});
  ASSERT_TRUE(eventually([&] { return io.stats().handler("own").count == each; }));
  flush(io);
  const executor_stats stats = io.stats();
  EXPECT_EQ(stats.handler("own").posted, each);
  EXPECT_EQ(stats.handler("even").count, each / 2);
  EXPECT_EQ(stats.handler("odd").count, each / 2);
  EXPECT_EQ(stats.queue_depth, 0);
  EXPECT_GT(stats.cpu_time, 0ns);
}

TEST_F(statistics, a_rare_long_run_among_tiny_ones_is_charged_to_its_name) {
  int runs = 0;
  event done;
  std::function<void()> bystander = [&] {
    if (!done.is_set()) io.post("bystander", std::ref(bystander));
  };
  // The long run lasts until the ticker has noticed, which on a quiet machine is well within its 11 ms.
  const auto run_long = [] {
    const std::uint32_t tick = detail::ticker::now();
    compute_for(11ms);
    while (detail::ticker::promises_next(tick) && detail::ticker::now() == tick) std::this_thread::yield();
  };
  std::function<void()> culprit = [&] {
    if (++runs % 50'001 == 0) run_long();
    if (runs == 200'010) return done.set();
    io.post("culprit", std::ref(culprit));
  };
  io.post("bystander", std::ref(bystander));
  io.post("culprit", std::ref(culprit));
  block_on(io, done.wait());
  io.stop();
  EXPECT_GE(io.stats().handler("culprit").run.max, 11ms - 1us);
  EXPECT_GE(io.stats().handler("culprit").run.total, 44ms - 4us);
}

TEST_F(statistics, a_dispatched_handler_is_charged_apart_from_its_caller) {
  const auto began = clock::now();
  block_on(io, [&] { io.dispatch("inner", [] { std::this_thread::sleep_for(15ms); }); }, {.name = "outer"});
  const auto whole = clock::now() - began;
  EXPECT_GE(io.stats().handler("inner").run.total, 15ms);
  EXPECT_LE(io.stats().handler("outer").run.total + io.stats().handler("inner").run.total, whole);
}

TEST_F(statistics, a_stuck_loop_shows_its_backlog_and_a_lag_that_keeps_rising) {
  blocker stuck{io, "hog"};
  for (int i = 0; i < 3; ++i) spawn(io, sleep_for(forever), {.name = "victim"});
  std::this_thread::sleep_for(10ms);
  const executor_stats early = io.stats();
  std::this_thread::sleep_for(10ms);
  EXPECT_GE(early.lag, 10ms);
  EXPECT_GE(io.stats().lag, 20ms);
  EXPECT_EQ(early.queue_depth, 3);
  EXPECT_EQ(early.handler("victim").waiting, 3);
  EXPECT_EQ(early.handler("hog").running, 1);
  EXPECT_EQ(early.tasks_live, 3);

  stuck.release();
  EXPECT_TRUE(eventually([&] { return io.stats().lag == 0ns; }));
  EXPECT_GE(io.stats().handler("victim").queue.p50, 18ms);
  EXPECT_GE(io.stats().handler("hog").run.max, 20ms);
  io.stop();
  EXPECT_EQ(io.stats().tasks_created, 3);
  EXPECT_EQ(io.stats().tasks_live, 0);
}

TEST_F(statistics, a_name_defaults_to_the_call_site_and_equal_names_share_a_row) {
  const std::string site = "stats_test.cpp:" + std::to_string(__LINE__ + 1);
  io.post([] {});
  io.post("same", [] {});
  io.post(label{std::string{"sa"} + "me"}, [] {});
  flush(io);
  EXPECT_EQ(io.stats().handler(site).count, 1);
  EXPECT_EQ(io.stats().handler("same").count, 2);
  EXPECT_EQ(io.stats().handler("absent").count, 0);
}

TEST_F(statistics, a_snapshot_lists_every_executor_and_its_table_keeps_names_as_text) {
  const blocking_pool disk{"disk"};
  block_on(disk, [] {}, {.name = "two\nlines\x1b[2J{}"});
  const std::string table = to_table(snapshot());
  EXPECT_THAT(table, HasSubstr("io (loop, " + io.stats().backend + ")"));
  EXPECT_THAT(table, HasSubstr("disk (blocking_pool"));
  EXPECT_THAT(table, HasSubstr("two\\nlines\\x1b[2J{}"));
  EXPECT_THAT(table, Not(Contains('\x1b')));
}

TEST_F(statistics, snapshots_are_safe_while_executors_come_and_go) {
  const std::jthread churn{[](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const loop brief{"brief"};
      const blocking_pool briefer{"briefer"};
      block_on(brief, on(briefer, [] {}));
    }
  }};
  const blocker stuck{io};
  for (int i = 0; i < 300; ++i) ASSERT_EQ(std::ranges::count(snapshot(), "io", &executor_stats::name), 1);
}

TEST_F(statistics, threads_and_buckets_add_up_to_the_whole) {
  pool cpu{"cpu", {.threads = 2, .max_queued = 7}};
  for (int i = 0; i < 10; ++i) block_on(cpu, [] { compute_for(2ms); }, {.name = "work"});
  const executor_stats stats = cpu.stats();
  ASSERT_EQ(stats.per_thread.size(), 2);
  EXPECT_EQ(stats.max_queued, 7);
  EXPECT_EQ(stats.per_thread[0].runs + stats.per_thread[1].runs, 10);
  EXPECT_EQ(stats.per_thread[0].cpu_time + stats.per_thread[1].cpu_time, stats.cpu_time);
  const duration_stats run = stats.handler("work").run;
  EXPECT_EQ(stats.per_thread[0].busy_time + stats.per_thread[1].busy_time, run.total);
  EXPECT_EQ(run.samples, 10);
  ASSERT_EQ(duration_stats::bucket_bounds[6], 1'000'000);
  EXPECT_EQ(run.buckets[6], 0);
  EXPECT_EQ(run.buckets.back(), 10);
}

TEST_F(statistics, pools_are_listed_and_resized_by_handle) {
  const pool cpu{"cpu", {.threads = 1}};
  const blocking_pool disk{"disk"};
  for (const executor& each : {executor{cpu}, executor{disk}}) {
    EXPECT_THAT(executors(), ::testing::Contains(each));
    resize(each, 3);
    EXPECT_EQ(each.stats().max_threads, 3);
  }
  EXPECT_THAT([&] { resize(io, 2); }, throws_with<std::invalid_argument>("is a loop"));
}

long context_switches_of_other_threads() {
  rusage process{};
  rusage caller{};
  ::getrusage(RUSAGE_SELF, &process);
  ::getrusage(RUSAGE_THREAD, &caller);
  return process.ru_nvcsw - caller.ru_nvcsw;
}

TEST_F(statistics, an_idle_runtime_does_not_wake) {
  for (int i = 0; i < 20'000; ++i) io.post([] {});
  spawn(io, sleep_for(1h));
  block_on(io, blocking([] {}));
  EXPECT_TRUE(eventually([&] {
    const long switches = context_switches_of_other_threads();
    const auto cpu = io.stats().cpu_time;
    std::this_thread::sleep_for(60ms);
    return context_switches_of_other_threads() == switches && io.stats().cpu_time == cpu;
  }));
}

// Last in its file, since it fills the process's table of names.
TEST_F(statistics, a_flood_of_distinct_names_stays_bounded_and_counted) {
  constexpr std::uint64_t names = 100'000;
  EXPECT_EQ(label{std::string(199, 'x') + "é and more"}.text(), std::string(199, 'x'));
  for (std::uint64_t i = 0; i < names; ++i) io.post(label{"request-" + std::to_string(i)}, [] {});
  io.post("literal", [] {});
  io.stop();
  const executor_stats stats = io.stats();
  std::uint64_t counted = 0;
  for (const handler_stats& row : stats.handlers) counted += row.count;
  EXPECT_EQ(counted, names + 1);
  EXPECT_LE(stats.handlers.size(), label::max_interned + 2);
  EXPECT_GE(stats.handler(label::overflow_name).count, names - label::max_interned);
  EXPECT_EQ(stats.handler("literal").count, 1);
}

}  // namespace
}  // namespace heddle::testing
