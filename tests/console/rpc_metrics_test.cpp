#include "console/console_fixture.hpp"

#ifdef HEDDLE_TESTS_HAVE_SIM
#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <heddle/sim.hpp>
#endif

namespace heddle::testing {
namespace {

using console_rpc = console_fixture;

/// Totals last as long as the process, which may repeat a test.
std::string unused_method() { return "test.Service/Method" + std::to_string(detail::rpc_snapshot().size()); }

TEST_F(console_rpc, sums_each_side_of_a_method_over_the_living_and_the_gone) {
  const std::string method = unused_method();
  const one_call serving{"server", method};
  const one_call staying{"client", method};
  std::optional<one_call> leaving{std::in_place, "client", method, 14};
  const std::string text = client.get("/metrics").body;
  const auto has = [&](const std::string& name, const std::string& side, const std::string& rest) {
    return HasSubstr("heddle_rpc_" + name + "{side=\"" + side + "\",method=\"" + method + '"' + rest + '\n');
  };
  EXPECT_THAT(text, has("started_total", "server", "} 1"));
  EXPECT_THAT(text, has("started_total", "client", "} 2"));
  EXPECT_THAT(text, has("retries_total", "client", "} 2"));
  EXPECT_THAT(text, has("ended_total", "client", R"(,code="UNAVAILABLE"} 1)"));
  EXPECT_THAT(text, has("ended_total", "client", R"(,code="INTERNAL"} 0)"));
  EXPECT_THAT(text, has("seconds_bucket", "client", R"(,le="0.001"} 0)"));
  EXPECT_THAT(text, has("seconds_bucket", "client", R"(,le="0.005"} 2)"));

  const json before = client.get_json("/metrics.json")["rpcs"];
  EXPECT_GE(before.size(), 2U);
  leaving.reset();
  EXPECT_EQ(client.get_json("/metrics.json")["rpcs"], before);
}

TEST_F(console_rpc, no_count_falls_while_clients_come_and_go) {
  const std::string method = unused_method();
  const auto started = [&] {
    const std::vector<detail::rpc_totals> rows = detail::rpc_snapshot();
    const auto row = std::ranges::find(rows, method, &detail::rpc_totals::method);
    return row != rows.end() ? row->counts.started : 0;
  };
  constexpr std::uint64_t clients = 2000;
  const std::jthread churn{[&] {
    for (std::uint64_t i = 0; i < clients; ++i) const one_call brief{"client", method};
  }};
  std::uint64_t seen = 0;
  EXPECT_TRUE(eventually([&] {
    const std::uint64_t earlier = std::exchange(seen, started());
    EXPECT_GE(seen, earlier);
    return seen == clients;
  }));
}

#ifdef HEDDLE_TESTS_HAVE_SIM
TEST_F(console_rpc, a_simulation_sees_no_real_calls) {
  const one_call real{"server", unused_method()};
  const auto has_calls = [] {
    return std::ranges::any_of(make_prometheus_collectable()->Collect(),
                               [](const auto& family) { return family.name.starts_with("heddle_rpc_"); });
  };
  EXPECT_TRUE(has_calls());
  sim::run(1, [&] { EXPECT_FALSE(has_calls()); });
}
#endif

}  // namespace
}  // namespace heddle::testing
