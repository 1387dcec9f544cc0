#include <algorithm>

#include <fmt/core.h>
#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include "console/console_fixture.hpp"

namespace heddle::testing {
namespace {

using console_content = console_fixture;

json entry_named(const json& list, const std::string& name) {
  for (const json& entry : list) {
    if (entry.contains("name") && entry["name"] == name) return entry;
  }
  return json::object();
}

/// The value of each counter of one family, by its last label.
std::map<std::string, double> counters(const prometheus::Collectable& source, const std::string& family_name) {
  std::map<std::string, double> values;
  for (const auto& family : source.Collect()) {
    if (family.name != family_name) continue;
    for (const auto& sample : family.metric) values[sample.label.back().value] += sample.counter.value;
  }
  return values;
}

TEST_F(console_content, health_names_a_stuck_loop_while_others_run_and_clears_with_it) {
  const loop fine{"fine"};
  const loop jammed{"jammed"};
  EXPECT_EQ(client.get("/healthz").body, "ok\n");
  set_stall_threshold(20ms);
  blocker hold{jammed, "slow.query"};
  ASSERT_TRUE(eventually([&] { return client.get("/healthz").body.starts_with("loop \"jammed\""); }));
  const auto health = client.get("/healthz");
  EXPECT_EQ(health.status, 503);
  EXPECT_THAT(health.body, HasSubstr(R"(loop "jammed" is stuck in "slow.query")"));
  EXPECT_EQ(client.get("/healthz.json").status, 503);
  EXPECT_EQ(entry_named(client.get_json("/healthz.json")["stuck"], "jammed")["per_thread"][0]["running"], "slow.query");
  hold.release();
  EXPECT_TRUE(eventually([&] { return client.get_json("/healthz.json")["healthy"] == true; }));
}

TEST_F(console_content, every_page_answers_while_every_executor_is_stuck) {
  const loop io{"io"};
  const pool cpu{"cpu", {.threads = 1}};
  set_stall_threshold(20ms);
  const blocker first{io, "held.loop"};
  const blocker second{cpu};
  ASSERT_TRUE(eventually([&] { return client.get_json("/healthz.json")["stuck"].size() == 2; }));
  EXPECT_THAT(client.get("/metrics").body, HasSubstr("heddle_executor_stuck{executor=\"cpu\"} 1\n"));
  EXPECT_THAT(client.get("/stats").body, HasSubstr("held.loop"));
  EXPECT_EQ(client.get_json("/tasks.json")["unavailable"], json::array({"io"}));
  EXPECT_TRUE(client.get_json("/trace").contains("traceEvents"));
  EXPECT_TRUE(eventually([&] { return client.get("/stalls").body.contains("held.loop"); }));
  EXPECT_THAT(client.get("/stalls.json").body, HasSubstr(R"("handler":"held.loop")"));
  EXPECT_EQ(change("/control", "executor=cpu&threads=2").status, 200);
  flush(cpu);
}

TEST_F(console_content, metrics_give_exact_counts_and_whole_histograms) {
  const loop io{"io"};
  for (int i = 0; i < 5; ++i) io.post("beat", [] {});
  flush(io);
  const std::string text = client.get("/metrics").body;
  EXPECT_THAT(text, HasSubstr("heddle_handler_runs_total{executor=\"io\",handler=\"beat\"} 5\n"));
  EXPECT_THAT(text, HasSubstr("heddle_handler_run_seconds_bucket{executor=\"io\",handler=\"beat\",le=\"+Inf\"} 5\n"));
  EXPECT_THAT(text, HasSubstr("heddle_thread_cpu_seconds_total{executor=\"io\",thread=\"0\"}"));
  EXPECT_THAT(text, Not(HasSubstr("heddle-console")));
  EXPECT_EQ(entry_named(entry_named(client.get_json("/metrics.json")["executors"], "io")["handlers"], "beat")["count"],
            5);
}

TEST_F(console_content, series_stay_bounded_and_no_counter_falls_under_a_flood_of_names) {
  // Names are never forgotten, so the flood is left to a process of its own.
  const auto flood = [&] {
    constexpr int names = 25 * label::max_interned;
    const loop io{"io"};
    const auto source = make_prometheus_collectable();
    std::map<std::string, double> before;
    for (int posted = 0; posted < names;) {
      for (const int end = std::min((posted * 20) + 50, names); posted < end; ++posted) {
        io.post(label{"name." + std::to_string(posted)}, [] {});
      }
      flush(io);
      auto now = counters(*source, "heddle_handler_runs_total");
      ASSERT_LE(now.size(), 101U);
      for (const auto& [name, count] : before) ASSERT_GE(now[name], count) << name;
      before = now;
    }
    before.erase("test.flush");
    double total = 0;
    for (const auto& [name, count] : before) total += count;
    ASSERT_EQ(total, names);
    ASSERT_LT(client.get("/metrics").body.size(), 500'000U);
    ASSERT_LT(client.get("/metrics.json").body.size(), 100'000U);
    std::_Exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(flood(), ::testing::ExitedWithCode(0), "");
}

TEST_F(console_content, executors_of_one_name_stay_apart_and_keep_their_series) {
  const auto source = make_prometheus_collectable();
  const auto tasks_created = [&] { return counters(*source, "heddle_executor_tasks_created_total"); };
  std::optional<loop> first{std::in_place, "twin"};
  const loop second{"twin"};
  const loop third{"twin#2"};
  flush(second);
  flush(second);
  flush(third);
  auto seen = tasks_created();
  EXPECT_EQ(seen.at("twin"), 0);
  EXPECT_EQ(seen.at("twin#2"), 2);
  EXPECT_EQ(seen.at("twin#2#2"), 1);

  EXPECT_EQ(change("/control", "executor=twin%232&max_queued=9").status, 200);
  EXPECT_EQ(second.stats().max_queued, 9U);
  EXPECT_EQ(first->stats().max_queued, 0U);

  first.reset();
  seen.erase("twin");
  EXPECT_EQ(tasks_created(), seen);
}

TEST_F(console_content, awkward_names_stay_text_in_metrics_dumps_and_traces) {
  const loop io{awkward_name};
  ASSERT_EQ(change("/trace/start").status, 200);
  spawn(io, after(forever, 0), {.name = label{awkward_name}});
  io.post(label{"same\xfe"}, [] {});
  io.post(label{"same\xff"}, [] {});
  flush(io);
  ASSERT_EQ(change("/trace/stop").status, 200);
  EXPECT_FALSE(is_tracing());

  const std::string in_label = R"(executor="<img src=x onerror=\"window.ran=1\">'\\\n�")";
  EXPECT_THAT(client.get("/metrics").body,
              HasSubstr("heddle_handler_runs_total{" + in_label + ",handler=\"same�\"} 2\n"));
  EXPECT_EQ(entry_named(client.get_json("/metrics.json")["executors"], awkward_name_repaired)["kind"], "loop");
  EXPECT_EQ(entry_named(client.get_json("/tasks.json")["groups"], awkward_name_repaired)["count"], 1);
  EXPECT_FALSE(entry_named(client.get_json("/trace")["traceEvents"], awkward_name_repaired).empty());
  const auto text = client.get("/tasks");
  EXPECT_THAT(text.get_header_value("Content-Type"), HasSubstr("text/plain"));
  EXPECT_EQ(text.get_header_value("X-Content-Type-Options"), "nosniff");
}

TEST_F(console_content, tasks_show_groups_branches_and_deadlocks_but_not_the_consoles_own) {
  mutex left{"left"};
  mutex right{"right"};
  latch both{2};
  std::atomic<int> unwound{0};
  const loop io{"io"};
  for (int i = 0; i < 50; ++i) spawn(io, when_all(hang(unwound), hang(unwound)), {.name = "pair"});
  spawn(io, lock_both(left, right, both), {.name = "forwards"});
  spawn(io, lock_both(right, left, both), {.name = "backwards"});
  quiesce(io);
  const json dump = client.get_json("/tasks.json");
  ASSERT_EQ(dump["deadlocks"].size(), 1U);

  EXPECT_EQ(dump["task_count"], 52);
  const json& groups = dump["groups"];
  EXPECT_EQ(groups[0]["count"], 50);
  EXPECT_EQ(groups[0]["tasks"].size(), 20U);
  EXPECT_EQ(groups[1]["parent"], 0);
  EXPECT_THAT(groups[1]["chain"][0]["function"].get<std::string>(), HasSubstr("hang"));
  std::set<std::string> in_cycle;
  for (const json& step : dump["deadlocks"][0]) in_cycle.insert(groups[step["group"].get<std::size_t>()]["name"]);
  EXPECT_THAT(in_cycle, ::testing::ElementsAre("backwards", "forwards"));
  EXPECT_THAT(client.get("/tasks").body, ::testing::AllOf(HasSubstr("lock_both"), Not(HasSubstr("heddle-console"))));
  EXPECT_THAT(client.get("/metrics").body, HasSubstr("heddle_wait_tasks{name=\"left\"} 1\n"));
}

TEST_F(console_content, pipelines_of_one_name_show_their_stages_apart) {
  const loop io{"io"};
  for (int i = 0; i < 2; ++i) spawn(io, jammed_pipeline("store"));
  EXPECT_TRUE(eventually([&] {
    const std::string series = R"(heddle_stage_queue_depth{pipeline="store#2",position="1",stage="slow"})";
    return client.get("/metrics").body.contains(series);
  }));
  EXPECT_EQ(entry_named(client.get_json("/metrics.json")["pipelines"], "store")["stages"][1]["name"], "slow");
}

TEST_F(console_content, controls_apply_whole_or_say_why_not) {
  const loop io{"io"};
  const pool cpu{"cpu", {.threads = 1}};
  const blocking_pool disk{"disk"};
  EXPECT_EQ(change("/control", "executor=cpu&threads=3&max_queued=50").status, 200);
  EXPECT_EQ(change("/control", "executor=disk&threads=2").status, 200);
  EXPECT_EQ(cpu.size(), 3U);
  EXPECT_EQ(cpu.stats().max_queued, 50U);
  EXPECT_EQ(disk.stats().max_threads, 2U);

  const std::pair<const char*, const char*> refusals[]{
      {"executor=cpu&threads=0&max_queued=1", "from 1 to 4096"},
      {"executor=cpu&threads=2&max_queued=-1", "max_queued needs a whole number"},
      {"executor=cpu&threads=2&threads=4", "twice"},
      {"executor=cpu&thread=2", "\"thread\" is not one of"},
      {"executor=io&threads=2&max_queued=1&stall_threshold_ms=5", "loop"},
      {"executor=heddle-console&max_queued=1", "no executor"},
      {"threads=2", "an executor with"},
      {"stall_threshold_ms=1.5", "whole number"},
      {"", "give stall_threshold_ms"}};
  for (const auto& [form, reason] : refusals) {
    const auto refused = change("/control", form);
    EXPECT_EQ(refused.status / 100, 4) << form;
    EXPECT_THAT(refused.body, HasSubstr(reason));
  }
  EXPECT_EQ(cpu.size(), 3U);
  EXPECT_EQ(cpu.stats().max_queued, 50U);
  EXPECT_EQ(io.stats().max_queued, 0U);
  EXPECT_EQ(stall_threshold(), 1h);
}

TEST_F(console_content, answers_while_executors_and_tasks_come_and_go) {
  const std::jthread churn{[](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const loop brief{"brief"};
      const pool workers{"brief", {.threads = 2}};
      for (int i = 0; i < 20; ++i) spawn(i % 2 == 0 ? executor{brief} : executor{workers}, after(100us, i));
      flush(brief);
    }
  }};
  for (int round = 0; round < 20; ++round) {
    for (const char* path : {"/metrics", "/metrics.json", "/tasks.json", "/healthz"}) {
      ASSERT_EQ(client.get(path).status, 200) << path;
    }
  }
}

}  // namespace
}  // namespace heddle::testing
