// The console as its real clients see it: Prometheus, promtool and Chromium.
#include <fstream>

#include <fmt/core.h>

#include "console/peers/browser.hpp"

namespace heddle::testing {
namespace {

using control_plane::child_process;

/// Something for every kind of series and every part of the dashboard.
class console_peers : public console_fixture {
 protected:
  console_peers() {
    spawn(io, jammed_pipeline(label{awkward_name}));
    spawn(io, lock_both(left, right, both), {.name = "forwards"});
    spawn(io, lock_both(right, left, both), {.name = label{awkward_name}});
    for (int i = 0; i < 7; ++i) twin.post("beat", [] {});
    awkward.post(label{awkward_name}, [] {});
    for (const executor& each : std::initializer_list<executor>{io, twin, awkward, cpu, disk}) flush(each);
  }

  one_call answered{"server", "test.Service/Method"};
  one_call unavailable{"client", "test.Service/Method", 14};
  mutex left{label{awkward_name}};
  mutex right{"right"};
  latch both{2};
  loop io{"io"};
  loop twin{"io"};
  loop awkward{awkward_name};
  pool cpu{"cpu", {.threads = 2}};
  blocking_pool disk{"disk"};
};

TEST_F(console_peers, promtool_finds_no_fault_in_the_metrics) {
  std::string text;
  ASSERT_TRUE(eventually([&] {
    text = client.get("/metrics").body;
    return text.contains("heddle_stage_") && text.contains("heddle_wait_");
  }));
  EXPECT_THAT(text, HasSubstr("heddle_rpc_seconds_bucket"));
  const temporary_folder files;
  std::ofstream{files / "metrics"} << text;
  const auto ending = child_process{{"sh", "-c", R"(exec promtool check metrics <"$0")", files / "metrics"}}.wait();
  EXPECT_EQ(ending.status, 0);
  EXPECT_EQ(ending.output, "");
}

TEST_F(console_peers, prometheus_scrapes_it_and_answers_queries) {
  const temporary_folder files;
  const json job{{"job_name", "heddle"},
                 {"scrape_interval", "1s"},
                 {"static_configs", {{{"targets", {fmt::format("127.0.0.1:{}", served.port())}}}}}};
  std::ofstream{files / "config.yml"} << json{{"scrape_configs", {job}}};
  child_process server{{"prometheus", "--config.file=" + files / "config.yml", "--storage.tsdb.path=" + files / "data",
                        "--web.listen-address=127.0.0.1:0"}};
  web_client api{port_announced(server, R"(msg="Listening on" address=127.0.0.1:)")};
  ASSERT_TRUE(eventually([&] { return api.get("/-/ready").status == 200; }));
  const auto query = [&](const std::string& expression) {
    return api.get_json(httplib::append_query_params("/api/v1/query", {{"query", expression}}))["data"]["result"];
  };
  ASSERT_TRUE(eventually([&] {
    std::this_thread::sleep_for(50ms);
    return !query("up == 1").empty();
  }));
  EXPECT_EQ(query(R"(heddle_handler_runs_total{executor="io#2",handler="beat"})")[0]["value"][1], "7");
  EXPECT_EQ(query(R"(heddle_handler_runs_total{executor=~"(?s)<.*",handler=~"(?s)<.*"})")[0]["metric"]["handler"],
            awkward_name_repaired);
  EXPECT_EQ(query(R"(histogram_quantile(0.99, heddle_handler_run_seconds_bucket{handler="beat"}) > 0)").size(), 1U);
}

TEST_F(console_peers, the_dashboard_shows_everything_as_text_and_asks_nobody_else) {
  browser page;
  page.open(served.url());
  EXPECT_TRUE(page.shows("#health", "healthy"));
  EXPECT_THAT(page.evaluate("location.href").get<std::string>(), Not(HasSubstr("token")));
  for (const char* part : {"#executor-rows", "#handler-table", "#stage-table", "#wait-table"}) {
    EXPECT_TRUE(page.shows(part, awkward_name_repaired));
  }
  EXPECT_TRUE(page.shows(".executor:nth-child(4) details", "thread 1"));
  EXPECT_TRUE(eventually([&] { return page.evaluate("document.querySelectorAll('.plot canvas').length") >= 20; }));

  page.click("#handler-table th:nth-child(5) button");
  page.type("#handler-search", " IO#2 ");
  EXPECT_EQ(page.text_of("#handler-table td"), "beat");
  page.click("#handler-table th:nth-child(5) button");
  EXPECT_EQ(page.text_of("#handler-table td"), "test.flush");

  page.click("#dump");
  EXPECT_TRUE(page.shows("#task-tree .banner", "Deadlock"));
  EXPECT_TRUE(page.shows("#task-tree", "jammed_pipeline"));
  page.type("#task-search", "LOCK_both");
  EXPECT_EQ(page.evaluate("document.querySelectorAll('#task-tree .entry').length"), 2);

  set_stall_threshold(50ms);
  blocker hold{awkward, label{awkward_name}};
  EXPECT_TRUE(page.shows("#health", awkward_name_repaired));
  EXPECT_TRUE(page.shows("#stall-list", awkward_name_repaired));
  EXPECT_TRUE(page.shows("#stall-list", "blocked in futex"));
  hold.release();
  EXPECT_TRUE(page.shows("#health", "healthy"));

  EXPECT_EQ(page.evaluate("document.images.length + (window.ran ?? 0)"), 0);
  EXPECT_EQ(page.evaluate("performance.getEntriesByType('resource').every((r) => r.name.startsWith(origin))"), true);
  EXPECT_EQ(page.complaints(), json::array());
}

TEST_F(console_peers, the_dashboards_controls_ask_for_the_token_and_then_work) {
  browser page;
  page.open(fmt::format("http://127.0.0.1:{}/", served.port()));
  ASSERT_TRUE(page.shows("#executor-rows", "cpu"));
  const std::string threads = ".executor:nth-child(4) [name=threads]";
  page.type(threads, "3\n");
  EXPECT_TRUE(page.shows("#notice", "token"));
  EXPECT_EQ(cpu.size(), 2U);

  page.type("#token", served.token() + "\n");
  page.type(threads, "0\n");
  EXPECT_TRUE(page.shows("#notice", "from 1 to 4096"));
  page.type(threads, "3\n");
  EXPECT_TRUE(eventually([&] { return cpu.size() == 3; }));
  page.type(".executor:nth-child(2) [name=max_queued]", "40\n");
  EXPECT_TRUE(eventually([&] { return twin.stats().max_queued == 40; }));
  page.type("[name=stall_threshold_ms]", "90000\n");
  EXPECT_TRUE(eventually([] { return stall_threshold() == 90s; }));

  page.click("#record");
  ASSERT_TRUE(page.shows("#record", "Stop"));
  block_on(io, [] {}, {.name = "recorded"});
  page.click("#download");
  const std::string saved = page.files / "downloads/heddle-trace.json";
  ASSERT_TRUE(eventually([&] { return json::accept(std::ifstream{saved}); }));
  EXPECT_THAT(json::parse(std::ifstream{saved}).dump(), HasSubstr("recorded"));
}

TEST(console_of_the_reference_server, shows_the_generated_load) {
  child_process load{{LOAD_BINARY, "--console-port=0", "--preload-tasks=1000"}};
  web_client client{port_announced(load, "dashboard at http://127.0.0.1:")};
  EXPECT_TRUE(eventually([&] { return client.get("/metrics").body.contains("node.beat"); }));
}

}  // namespace
}  // namespace heddle::testing
