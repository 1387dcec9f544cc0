#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <heddle/heddle.hpp>
#include <string>
#include <thread>
#include <vector>

#include "modules/cluster.hpp"
#include "modules/refusal.hpp"
#include "support/support.hpp"

namespace control_plane {
namespace {

using namespace std::literals;
using heddle::testing::blocker;
using heddle::testing::eventually;
using testing::ElementsAre;
using testing::IsEmpty;
using verb = kv_operation::verb;
using fault = kv_operation::fault;

kv_operation applied(kv_shard& shard, verb action, std::string_view value = {}) {
  kv_operation operation{.action = action, .key = "key", .new_value = value};
  shard.apply(operation);
  return operation;
}

TEST(kv_shard, a_value_that_was_read_outlives_its_key) {
  kv_shard shard;
  applied(shard, verb::set, "old");
  const kv_value found = applied(shard, verb::get).found;
  applied(shard, verb::set, "new");
  EXPECT_EQ(applied(shard, verb::erase).number, 1);
  EXPECT_EQ(applied(shard, verb::erase).number, 0);
  EXPECT_EQ(applied(shard, verb::get).found, nullptr);
  EXPECT_EQ(*found, "old");
}

TEST(kv_shard, increments_only_canonical_integers) {
  kv_shard shard;
  EXPECT_EQ(applied(shard, verb::increment).number, 1);
  for (const std::int64_t start : {INT64_MIN, std::int64_t{-1}, std::int64_t{0}, INT64_MAX - 1}) {
    applied(shard, verb::set, std::to_string(start));
    EXPECT_EQ(applied(shard, verb::increment).number, start + 1);
  }
  EXPECT_EQ(applied(shard, verb::increment).failure, fault::overflow);
  for (const char* text : {"", "-", "-0", "01", "+1", " 1", "1 ", "1.0", "9223372036854775808"}) {
    applied(shard, verb::set, text);
    EXPECT_EQ(applied(shard, verb::increment).failure, fault::not_an_integer) << text;
    EXPECT_EQ(*applied(shard, verb::get).found, text);
  }
}

TEST(kv_store, keeps_the_order_of_each_key_with_one_call_to_each_shard) {
  heddle::loop_pool loops{"shard", 3};
  kv_store store{loops};
  std::vector<std::string> keys(50);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = std::to_string(i);
  std::vector<kv_operation> operations(4 * keys.size(), {.action = verb::increment, .key = {}});
  for (std::size_t i = 0; i < operations.size(); ++i) operations[i].key = keys[i % keys.size()];

  heddle::block_on(loops[0], store.apply(operations));

  for (std::size_t i = 0; i < operations.size(); ++i) EXPECT_EQ(operations[i].number, 1 + (i / keys.size()));
  for (std::size_t i = 0; i < loops.size(); ++i) EXPECT_EQ(loops[i].stats().handler("kv.batch").posted, 1U);
}

TEST(node_manager, declares_a_node_dead_once_after_a_full_timeout_of_silence) {
  node_manager nodes;
  nodes.beat("silent");
  for (int i = 0; i < node_manager::sweeps_per_timeout; ++i) {
    nodes.beat("healthy");
    EXPECT_THAT(nodes.sweep(), IsEmpty());
  }
  EXPECT_THAT(nodes.sweep(), ElementsAre("silent"));
  EXPECT_THAT(nodes.sweep(), IsEmpty());
  EXPECT_THAT(nodes.list(), ElementsAre("healthy"));
  nodes.beat("silent");
  EXPECT_THAT(nodes.list(), ElementsAre("healthy", "silent"));
}

TEST(node_manager, refuses_empty_and_overlong_ids) {
  node_manager nodes;
  EXPECT_THROW(nodes.beat(""), refusal);
  EXPECT_THROW(nodes.beat(std::string(node_manager::max_id_bytes + 1, 'x')), refusal);
  EXPECT_THAT(nodes.list(), IsEmpty());
}

TEST(task_manager, counts_every_match_and_returns_the_newest) {
  task_manager tasks{1000};
  EXPECT_EQ(tasks.add("Backup state=failed"), 1001U);
  const task_matches failed = tasks.query("STATE=failed");
  EXPECT_EQ(failed.count, 251U);
  ASSERT_EQ(failed.newest.size(), task_manager::max_rows);
  EXPECT_EQ(failed.newest[0].description, "Backup state=failed");
  EXPECT_EQ(failed.newest[1].id, 999U);
  EXPECT_EQ(tasks.query("").count, 1001U);
  EXPECT_EQ(tasks.query("train*failed").count, 50U);
  EXPECT_EQ(tasks.query("nowhere").count, 0U);
}

TEST(task_manager, does_not_backtrack_over_many_wildcards) {
  task_manager tasks{0};
  tasks.add(std::string(task_manager::max_description_bytes, 'a'));
  std::string pattern;
  for (int i = 0; i < 60; ++i) pattern += "a*";
  EXPECT_EQ(tasks.query(pattern + "b").count, 0U);
}

TEST(task_manager, refuses_text_that_it_could_not_search) {
  task_manager tasks{0};
  EXPECT_THROW(tasks.add("a\0b"s), refusal);
  EXPECT_THROW(tasks.add(std::string(task_manager::max_description_bytes + 1, 'x')), refusal);
  EXPECT_THROW((void)tasks.query(std::string(task_manager::max_pattern_bytes + 1, 'x')), refusal);
  EXPECT_EQ(tasks.query("").count, 0U);
}

TEST(publisher, reaches_each_subscriber_once_until_it_leaves) {
  publisher channels;
  const auto first = std::make_shared<mailbox>();
  const auto second = std::make_shared<mailbox>();
  channels.subscribe(first, {"a", "a", "b"});
  channels.subscribe(second, {"a"});
  EXPECT_EQ(channels.publish("a", "x"), 2U);
  EXPECT_EQ(first->take().size(), 4U);
  channels.unsubscribe(first, {"a", "never"});
  channels.forget(second);
  EXPECT_EQ(channels.publish("a", "x"), 0U);
  EXPECT_EQ(channels.publish("b", "x"), 1U);
  EXPECT_EQ(second.use_count(), 1);
}

TEST(publisher, subscribes_to_nothing_when_a_limit_is_passed) {
  publisher channels;
  const auto who = std::make_shared<mailbox>();
  std::vector<std::string> names(publisher::max_subscriptions + 1);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  EXPECT_THROW(channels.subscribe(who, names), refusal);
  EXPECT_THROW(channels.subscribe(who, {"0", std::string(publisher::max_channel_bytes + 1, 'x')}), refusal);
  EXPECT_EQ(channels.publish("0", "x"), 0U);
}

TEST(publisher, cuts_off_only_the_subscriber_that_fell_behind) {
  publisher channels;
  const auto slow = std::make_shared<mailbox>();
  const auto quick = std::make_shared<mailbox>();
  channels.subscribe(slow, {"a"});
  channels.subscribe(quick, {"a"});
  EXPECT_EQ(channels.publish("a", std::string(mailbox::max_bytes, 'x')), 2U);
  EXPECT_EQ(quick->take().size(), 2U);
  EXPECT_EQ(channels.publish("a", "next"), 1U);
  EXPECT_EQ(quick->take().size(), 1U);
  EXPECT_TRUE(slow->overflowed());
  EXPECT_THAT(slow->take(), IsEmpty());
  EXPECT_EQ(slow.use_count(), 1);
}

constexpr cluster_options quick_detector{.shards = 2, .preloaded_tasks = 0, .node_timeout = 20ms};

std::vector<std::string> live_nodes(cluster& modules) {
  return heddle::block_on(modules.network[0], modules.nodes.call(&node_manager::list));
}

TEST(cluster, declares_nobody_dead_for_time_in_which_the_detector_was_stalled) {
  cluster modules{quick_detector};
  // All on the detector's own loop, so the outcome does not depend on how fast the test runs.
  const auto look = [&]() -> heddle::task<std::vector<std::string>> {
    co_await modules.nodes.call(&node_manager::beat, "healthy");
    std::this_thread::sleep_for(5 * quick_detector.node_timeout);
    const auto sweeps = [&] { return modules.main_loop.stats().handler("node.sweep").posted; };
    for (const auto before = sweeps(); sweeps() < before + 2;) co_await heddle::yield();
    co_return co_await modules.nodes.call(&node_manager::list);
  };
  EXPECT_THAT(heddle::block_on(modules.main_loop, look), ElementsAre("healthy"));
}

TEST(cluster, declares_nobody_dead_while_heartbeats_cannot_come_in) {
  cluster modules{quick_detector};
  {
    const blocker stuck{modules.network[1]};
    modules.nodes.post(&node_manager::beat, "unheard");
    std::this_thread::sleep_for(5 * quick_detector.node_timeout);
    EXPECT_THAT(live_nodes(modules), ElementsAre("unheard"));
  }
  EXPECT_TRUE(eventually([&] { return live_nodes(modules).empty(); }));
}

TEST(cluster, hears_heartbeats_while_the_other_lanes_are_stuck) {
  cluster modules{{.preloaded_tasks = 0, .node_timeout = 1h}};
  const blocker tasks{modules.lanes.get<task_manager>()};
  const blocker channels{modules.lanes.get<publisher>()};
  modules.nodes.post(&node_manager::beat, "healthy");
  EXPECT_THAT(live_nodes(modules), ElementsAre("healthy"));
}

}  // namespace
}  // namespace control_plane
