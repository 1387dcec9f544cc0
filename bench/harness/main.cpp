#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/comparison.hpp"
#include "harness/measure.hpp"
#include "harness/report.hpp"
#include "harness/scraped.hpp"

namespace bench {
namespace {

struct settings {
  std::vector<std::string> filters;
  std::string json_path;
  std::string only_side;
  std::optional<std::size_t> repetitions;
  effort amount;
  bool is_scraped = false;
};

std::vector<row> select_rows(const std::vector<std::string>& filters) {
  std::vector<row> rows = all_rows();
  if (filters.empty()) return rows;
  std::ranges::move(wide_rows(), std::back_inserter(rows));
  std::ranges::move(floor_rows(), std::back_inserter(rows));
  for (const std::string& filter : filters) {
    if (std::ranges::none_of(rows, [&](const row& each) { return each.name.starts_with(filter); })) {
      throw std::runtime_error{fmt::format("no row starts with '{}'; --list names them", filter)};
    }
  }
  std::erase_if(rows, [&](const row& each) {
    return std::ranges::none_of(filters, [&](const std::string& filter) { return each.name.starts_with(filter); });
  });
  return rows;
}

void run_one_side(const settings& chosen) {
  for (const row& each : select_rows(chosen.filters)) {
    for (std::size_t i = 0; i < chosen.repetitions.value_or(each.repetitions); ++i) {
      const double cost = take_sample(chosen.only_side == "heddle" ? each.heddle : each.peer, chosen.amount);
      fmt::print("{} {:.2f} {}\n", each.name, cost, each.unit);
    }
  }
}

/// Returns whether every row gave correct results. A missed target is a figure to show, and no failure.
bool run_comparisons(const settings& chosen) {
  std::vector<row> rows = select_rows(chosen.filters);
  if (chosen.is_scraped) std::ranges::transform(rows, rows.begin(), scraped);
  std::ofstream json;
  if (!chosen.json_path.empty()) {
    json.open(chosen.json_path);
    checked(json ? 0 : -1, chosen.json_path.c_str());
  }

  std::vector<comparison> results;
  print_table_heading();
  for (const row& each : rows) {
    try {
      results.push_back(compare(each, chosen.amount, chosen.repetitions.value_or(each.repetitions)));
      print_table_line(results.back());
    } catch (const std::runtime_error& error) {
      fmt::print("{} FAILED: {}\n", each.name, error.what());
    }
  }

  if (json.is_open()) {
    write_json(json, results, chosen.amount);
    checked(json.flush() ? 0 : -1, chosen.json_path.c_str());
  }
  return results.size() == rows.size();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::settings chosen;
  CLI::App app{"Compares Heddle with its peers. docs/performance.md gives the method.", "./dev bench"};
  app.add_option("rows", chosen.filters,
                 "Run only the rows whose names start with one of these; `wide` and `floor` add more")
      ->transform([](const std::string& filter) { return CLI::detail::to_lower(filter); });
  auto* json = app.add_option("--json", chosen.json_path, "Also write every sample to this file")->type_name("FILE");
  auto* repetitions =
      app.add_option("--repetitions", chosen.repetitions, "Samples of each side; five or more by default")
          ->check(CLI::Range(1, 1000));
  auto* scale = app.add_option("--scale", chosen.amount.scale, "Multiply the work in each sample")
                    ->check(CLI::Range(0.01, 100.0));
  auto* scraped =
      app.add_flag("--scraped", chosen.is_scraped, "Compare Heddle under a scrape a second with Heddle alone");
  app.add_option("--only", chosen.only_side, "Print the samples of one side, as for a profiler")
      ->transform(CLI::IsMember({"heddle", "peer"}, CLI::ignore_case))
      ->excludes(json, scraped);
  bool smoke = false;
  app.add_flag("--smoke", smoke, "Check that the rows work; the figures mean nothing")->excludes(repetitions, scale);
  bool list = false;
  app.add_flag("--list", list, "Name the rows");
  CLI11_PARSE(app, argc, argv);

  if (smoke) {
    chosen.repetitions = 1;
    chosen.amount.scale = 0.02;
  }
  if (list) {
    for (const bench::row& each : bench::select_rows(chosen.filters)) fmt::print("{}\n", each.name);
  } else if (!chosen.only_side.empty()) {
    bench::run_one_side(chosen);
  } else if (!bench::run_comparisons(chosen)) {
    return 1;
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "heddle-bench: {}\n", error.what());
  return 1;
}
