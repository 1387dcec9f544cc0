#include <memory>
#include <numeric>
#include <set>

#include "sync/fixture.hpp"

namespace heddle::testing {
namespace {

using pipelines = two_executors;

std::vector<int> numbers_below(int count) {
  std::vector<int> numbers(static_cast<std::size_t>(count));
  std::ranges::iota(numbers, 0);
  return numbers;
}

generator<int> endless(std::atomic<int>& made) {
  while (true) co_yield made++;
}

constexpr auto unchanged = [](int item) { return item; };

TEST_F(pipelines, items_keep_their_order_through_concurrent_stages) {
  std::vector<int> seen;
  const auto uneven = [](std::unique_ptr<int> item) { return *item % 500 == 0 ? after(1ms, *item) : ready(*item); };
  const auto whole =
      pipeline::from(numbers_below(5000))
          .map("box", [](int item) { return std::make_unique<int>(item); }, {.on = cpu, .concurrency = 3})
          .filter("even", [](const auto& item) { return *item % 2 == 0; }, {.on = cpu, .concurrency = 2, .queue = 0})
          .map("unbox", uneven, {.concurrency = 8})
          .batch("batch", 7)
          .for_each("keep", [&](const std::vector<int>& batch) {
            EXPECT_EQ(batch.size(), seen.size() < 2499 ? 7 : 1);
            for (const int item : batch) seen.push_back(item / 2);
          });
  run(whole.run());
  EXPECT_EQ(seen, numbers_below(2500));
  const pipeline_stats stats = whole.stats();
  EXPECT_EQ(stats.stages[0].emitted, 5000);
  EXPECT_EQ(stats.stages[2].received, 5000);
  EXPECT_EQ(stats.stages[2].emitted, 2500);
  EXPECT_EQ(stats.stages[5].received, 358);
  EXPECT_THAT([&] { run(whole.run()); }, throws_with<std::logic_error>("runs once"));
}

TEST_F(pipelines, unordered_results_do_not_wait_for_a_slow_item) {
  event last_arrived;
  std::vector<int> seen;
  const auto first_is_slow = [&](int item) -> task<int> {
    if (item == 0) co_await last_arrived.wait();
    co_return item;
  };
  const auto keep = [&](int item) -> task<> {
    seen.push_back(item);
    if (item == 4) last_arrived.set();
    co_return;
  };
  const std::array borrowed{0, 1, 2, 3, 4};
  run(pipeline::from(borrowed)
          .map("wait", first_is_slow, {.concurrency = 2, .ordered = false})
          .for_each("keep", keep)
          .run());
  EXPECT_THAT(seen, ElementsAre(1, 2, 3, 4, 0));
}

TEST_F(pipelines, back_pressure_reaches_the_source_and_the_stuck_stage_is_the_bottleneck) {
  std::atomic<int> made = 0;
  event never{watched};
  const auto whole = pipeline::from(endless(made))
                         .map("quick", unchanged, {.on = cpu, .queue = 4})
                         .for_each("stuck", [&](int) { return never.wait(); }, {.queue = 4});
  auto running = begin(whole.run());
  pipeline_stats stats;  // One reading, since a source that is preempted as it works may take the lead again.
  EXPECT_TRUE(eventually([&] {
    stats = whole.stats();
    return stats.bottleneck().name == "stuck" && stats.stages[1].queued == 4;
  }));
  EXPECT_THAT(to_table(stats), ::testing::ContainsRegex("\nstuck .*<- bottleneck"));
  EXPECT_THAT(pipeline_snapshot(), ElementsAre(::testing::Field(&pipeline_stats::name, "stuck")));
  running.cancel();
  EXPECT_THROW(running.get(), task_cancelled);
  EXPECT_THAT(pipeline_snapshot(), IsEmpty());
  EXPECT_LE(made, 1 + 4 + 2 + 4 + 1);
}

TEST_F(pipelines, an_error_cancels_the_rest_and_is_not_taken_for_the_end_of_input) {
  auto [tx, rx] = channel<int>(8);
  bool has_flushed = false;
  const auto fragile = [](int item) { return item == 3 ? throw test_error{} : item; };
  const auto whole = pipeline::from(std::move(rx))
                         .map("fragile", fragile, {.on = cpu, .concurrency = 2})
                         .batch("batch", 100)
                         .for_each("flush", [&](const auto&) { has_flushed = true; }, {.dedicated_thread = true});
  auto running = spawn(io, whole.run());
  for (int i = 0; tx.blocking_send(i);) ++i;
  EXPECT_THROW(running.get(), test_error);
  EXPECT_FALSE(has_flushed);
}

TEST_F(pipelines, a_dedicated_stage_keeps_one_thread_and_a_batch_does_not_linger_for_ever) {
  auto input = channel<bool>(1);
  const auto written = channel<std::size_t>(1);
  std::set<std::thread::id> threads;
  const auto write = [&](const std::vector<bool>& batch) {
    threads.insert(std::this_thread::get_id());
    EXPECT_EQ(executor::current().name(), "write");
    EXPECT_TRUE(written.tx.blocking_send(batch.size()));
  };
  auto running = spawn(io, pipeline::from(std::move(input.rx))
                               .filter("true", [](bool item) -> task<bool> { co_return item; })
                               .batch("batch", 100, 1ms)
                               .for_each("write", write, {.dedicated_thread = true})
                               .run());
  for (int i = 0; i < 5; ++i) {
    ASSERT_TRUE(input.tx.blocking_send(false) && input.tx.blocking_send(true));
    EXPECT_EQ(written.rx.blocking_recv(), 1);
  }
  input.tx.close();
  running.get();
  EXPECT_EQ(threads.size(), 1);
}

TEST_F(pipelines, bad_options_and_stopped_executors_are_named) {
  const auto ending_with = [](const stage_options& options) {
    return pipeline::from(numbers_below(1000)).for_each("end", unchanged, options);
  };
  EXPECT_THAT([&] { return ending_with({.concurrency = 0}); }, throws_with<std::invalid_argument>("concurrency"));
  EXPECT_THAT([&] { return ending_with({.on = cpu, .dedicated_thread = true}); },
              throws_with<std::invalid_argument>("both"));
  cpu.stop();
  EXPECT_THROW(run(ending_with({.on = cpu}).run()), executor_stopped);
}

}  // namespace
}  // namespace heddle::testing
