#include "harness/report.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <nlohmann/json.hpp>

#include <string>
#include <thread>

#include "harness/measure.hpp"

namespace bench {
namespace {

constexpr const char* table_line = "{:<25} {:<12} {:>26}  {:<12} {:>26} {:>8} {:>8}  {}\n";

std::string figure(double value) { return fmt::format("{:.{}f}", value, value < 10 ? 2 : int{value < 100}); }

std::string with_spread(const series& side) {
  return fmt::format("{} ({}-{})", figure(side.median()), figure(side.lowest()), figure(side.highest()));
}

nlohmann::ordered_json describe(const series& side) {
  return {{"median", side.median()}, {"min", side.lowest()}, {"max", side.highest()}, {"samples", side.samples}};
}

}  // namespace

void print_table_heading() {
  fmt::print(table_line, "row", "unit", "Heddle: median (min-max)", "peer", "median (min-max)", "ratio", "target", "");
}

void print_table_line(const comparison& result) {
  const row& subject = *result.subject;
  const bool times = subject.goal.is == target::kind::times_better;
  fmt::print(table_line, subject.name, subject.unit, with_spread(result.heddle), subject.peer_name,
             with_spread(result.peer), figure(result.ratio()) + (times ? "x" : ""),
             times ? fmt::format(">= {}x", subject.goal.bound) : fmt::format("<= {}", subject.goal.bound),
             result.meets_target() ? "met" : "SHORT");
}

void write_json(std::ostream& out, const std::vector<comparison>& results, effort amount) {
  utsname system{};
  checked(uname(&system), "uname");
  nlohmann::ordered_json report{{"kernel", system.release},
                                {"processors", std::thread::hardware_concurrency()},
                                {"compiler", __VERSION__},
                                {"scale", amount.scale},
                                {"rows", nlohmann::ordered_json::array()}};
  for (const comparison& result : results) {
    const row& subject = *result.subject;
    const bool times = subject.goal.is == target::kind::times_better;
    report["rows"].push_back({{"name", subject.name},
                              {"unit", subject.unit},
                              {"heddle", describe(result.heddle)},
                              {"peer_name", subject.peer_name},
                              {"peer", describe(result.peer)},
                              {"ratio_of", times ? "peer/heddle" : "heddle/peer"},
                              {"ratio", result.ratio()},
                              {times ? "target_at_least" : "target_at_most", subject.goal.bound},
                              {"met", result.meets_target()}});
  }
  out << report.dump(2) << '\n';
}

}  // namespace bench
