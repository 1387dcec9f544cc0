#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <cstdio>
#include <string>
#include <vector>

#include <heddle/exec/cpus.hpp>

#include "patterns/output.hpp"
#include "patterns/trial.hpp"

int main(int argc, char** argv) try {
  using namespace bench::patterns;
  trial_settings settings{.threads = heddle::available_cpus()};
  std::string plot_path = PATTERNS_PLOT;
  bool smoke = false;
  CLI::App app{"Runs one service under seven arrangements of threads. docs/patterns.md gives the method.",
               "./dev bench patterns"};
  app.option_defaults()->always_capture_default();
  app.add_option("--threads", settings.threads, "Threads that compute")->check(CLI::Range(1, 256));
  app.add_option("--utilisation", settings.utilisation, "The share of their time that the load asks for")
      ->check(CLI::Range(0.01, 2.0));
  auto* seconds = app.add_option("--seconds", settings.seconds, "The length of each of the 21 trials")
                      ->check(CLI::Range(0.01, 60.0));
  app.add_option("--plot", plot_path, "Where to write the plot, as SVG")->type_name("FILE");
  app.add_flag("--smoke", smoke, "Check that the arrangements work; the figures mean nothing")->excludes(seconds);
  CLI11_PARSE(app, argc, argv);
  if (smoke) settings.seconds = 0.03;

  calibrate_pieces();
  std::vector<figures> trials;
  print_heading();
  for (const load& offered : loads) {
    for (const arrangement& tried : arrangements) print_line(trials.emplace_back(run_trial(tried, offered, settings)));
  }
  write_plot(plot_path, trials);
  fmt::print("\nThe plot is in {}\n", plot_path);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "heddle-patterns: {}\n", error.what());
  return 1;
}
