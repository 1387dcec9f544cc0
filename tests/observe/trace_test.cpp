#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace heddle::testing {
namespace {

using nlohmann::json;

class tracing : public ::testing::Test {
 protected:
  ~tracing() override { stop_trace(); }

  static std::vector<json> events(const json& trace, const std::string& phase, const std::string& name) {
    std::vector<json> found;
    for (const json& event : trace.at("traceEvents")) {
      if (event.at("ph") == phase && event.at("name") == name) found.push_back(event);
    }
    return found;
  }

  static json exported() { return json::parse(export_trace()); }
};

TEST_F(tracing, an_arrow_leads_from_the_posting_run_to_the_posted_one) {
  loop front{"front"};
  pool back{"back", {.threads = 1}};
  start_trace();
  block_on(front, [&] { back.post("reply", [] {}); }, {.name = "request"});
  back.stop();
  const json trace = exported();

  const json request = events(trace, "X", "request").at(0);
  const json reply = events(trace, "X", "reply").at(0);
  const auto ends = events(trace, "f", "post");
  const auto end = std::ranges::find(ends, reply["tid"], [](const json& event) { return event["tid"]; });
  ASSERT_NE(end, ends.end());
  EXPECT_EQ((*end)["ts"], reply["ts"]);
  const auto starts = events(trace, "s", "post");
  const auto start = std::ranges::find(starts, (*end)["id"], [](const json& event) { return event["id"]; });
  ASSERT_NE(start, starts.end());
  EXPECT_EQ((*start)["tid"], request["tid"]);
  EXPECT_GE((*start)["ts"].get<double>() + 0.002, request["ts"].get<double>());
  EXPECT_LE((*start)["ts"].get<double>(), request["ts"].get<double>() + request["dur"].get<double>() + 0.002);

  std::map<int, std::string> threads;
  for (const json& event : events(trace, "M", "thread_name")) threads[event["tid"]] = event["args"]["name"];
  EXPECT_EQ(threads[request["tid"]], "front");
  EXPECT_EQ(threads[reply["tid"]], "back");
}

TEST_F(tracing, dense_runs_are_all_recorded_and_only_while_it_is_on) {
  loop io{"io"};
  const auto yield_often = [&](label name) {
    block_on(io,
             []() -> task<> {
               for (int i = 1; i < 3000; ++i) co_await yield();
             },
             {.name = name});
  };
  yield_often("before");
  start_trace();
  EXPECT_TRUE(is_tracing());
  yield_often("during");
  stop_trace();
  yield_often("after");
  const json trace = exported();
  EXPECT_EQ(events(trace, "X", "during").size(), 3000);
  EXPECT_EQ(events(trace, "X", "before").size() + events(trace, "X", "after").size(), 0);

  start_trace();
  EXPECT_EQ(events(exported(), "X", "during").size(), 0);
}

TEST_F(tracing, names_stay_text) {
  const std::string name = "\"},<b>\n\\";
  loop io{name};
  start_trace();
  block_on(io, [&] { io.dispatch("\"},<b>\n\\\xff", [] {}); });
  const json trace = exported();
  EXPECT_EQ(events(trace, "X", name + "\uFFFD").size(), 1);
  const auto threads = events(trace, "M", "thread_name");
  EXPECT_TRUE(std::ranges::any_of(threads, [&](const json& event) { return event["args"]["name"] == name; }));
}

TEST_F(tracing, the_newest_events_overwrite_the_oldest_even_during_an_export) {
  loop io{"io"};
  start_trace();
  block_on(io, [] {}, {.name = "oldest"});
  // Posts whose runs are not recorded fill the ring, but cost an export little.
  const auto flooding = spawn(io, [&] {
    for (std::size_t i = 0; i < trace_capacity; ++i) io.post([] {});
    io.dispatch("newest", [] {});
    stop_trace();
  });
  while (!flooding.is_done()) EXPECT_TRUE(export_trace().ends_with("]}\n"));
  const std::string text = export_trace();
  EXPECT_EQ(text.find("oldest"), std::string::npos);
  EXPECT_NE(text.find("newest"), std::string::npos);
}

TEST_F(tracing, a_run_that_is_stuck_is_shown_though_it_has_not_ended) {
  const auto quiet = on_stall([](const stall&) {});
  loop io{"io"};
  start_trace();
  const blocker stuck{io, "stuck"};
  ASSERT_TRUE(eventually([&] { return io.stats().is_stuck; }));
  EXPECT_EQ(events(exported(), "X", "stuck").size(), 1);
}

}  // namespace
}  // namespace heddle::testing
