#include <fmt/core.h>

#include <cstdio>
#include <exception>
#include <sstream>

#include "demo/trial.hpp"

namespace control_plane::demo {
namespace {

std::string latency(const trial_result& trial, double quantile) {
  if (trial.beat_latencies.empty()) return "none";
  const auto rank = static_cast<std::size_t>(quantile * static_cast<double>(trial.beat_latencies.size() - 1));
  return fmt::format("{:.2f} ms", trial.beat_latencies[rank].count());
}

std::string crash_noticed(const trial_result& trial) {
  return trial.crash_noticed_after ? fmt::format("{:.0f} ms", trial.crash_noticed_after->count())
                                   : fmt::format("not in {} s", trial_length.count());
}

// STATS lists each loop's handlers by total run time, under a heading and a line of column names.
std::string busiest_beside_heartbeats(const trial_result& trial) {
  std::istringstream table{trial.statistics.substr(trial.statistics.find("main ("))};
  std::string name;
  std::string skipped;
  std::string run_total;
  std::getline(std::getline(table, skipped), skipped) >> name >> skipped >> skipped >> skipped >> run_total;
  return fmt::format("{} {}", name, run_total);
}

trial_result show_trial(std::string_view title, bool shared_loop) {
  fmt::print("\n== {} ==\n", title);
  (void)std::fflush(stdout);
  trial_result trial = run_trial(shared_loop);
  fmt::print("{}", trial.statistics);
  return trial;
}

void run() {
  fmt::print(
      "{} nodes send a heartbeat every {} ms and count as dead after {} ms of silence. One more node crashes.\n"
      "Meanwhile {} clients keep scanning a table of {} tasks. Each layout runs for {} s, then shows its STATS.\n",
      healthy_nodes, beat_period.count(), node_timeout.count(), query_clients, table_rows, trial_length.count());
  const trial_result shared = show_trial("Every module on one shared loop", true);
  const trial_result lanes = show_trial("Tasks and publisher on lanes of their own", false);

  constexpr std::string_view columns = "{:<46}{:>20}{:>20}\n";
  const auto row = [&](std::string_view name, auto figure) {
    fmt::print(columns, name, figure(shared), figure(lanes));
  };
  fmt::print("\n== Side by side ==\n");
  fmt::print(columns, "", "shared loop", "lanes");
  row("heartbeat latency, median", [](const auto& trial) { return latency(trial, 0.5); });
  row("heartbeat latency, p99", [](const auto& trial) { return latency(trial, 0.99); });
  row("heartbeat latency, worst", [](const auto& trial) { return latency(trial, 1); });
  row("heartbeats answered", [](const auto& trial) { return trial.beat_latencies.size(); });
  row("queries answered", [](const auto& trial) { return trial.queries; });
  row("healthy nodes kept waiting past the timeout", [](const auto& trial) { return trial.nodes_past_timeout; });
  row("healthy nodes wrongly declared dead", [](const auto& trial) { return trial.nodes_wrongly_dead; });
  row("crashed node declared dead after", crash_noticed);
  row("busiest handler on the heartbeats' loop", busiest_beside_heartbeats);
  fmt::print(
      "\nTo find the culprit in STATS, take the loop on which node.beat has a long queue time, and look there for the\n"
      "handler with a long run time. The failure detector does not count time in which it was held up itself, so a\n"
      "stalled loop makes it late instead of wrong.\n");
}

}  // namespace
}  // namespace control_plane::demo

int main() {
  try {
    control_plane::demo::run();
    return 0;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "heddle-demo: %s\n", error.what());
    return 1;
  }
}
