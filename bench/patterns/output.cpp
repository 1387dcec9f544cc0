#include "patterns/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

namespace bench::patterns {
namespace {

constexpr const char* plot_settings = R"(
set terminal svg size 1100,960 font "sans,13" background "white"
set multiplot layout 3,1
set bmargin 3.5
set lmargin 12
set format y "%.0f"
set style data histograms
set style fill solid noborder
set linetype 1 linecolor "#9ecae1"
set linetype 2 linecolor "#4292c6"
set linetype 3 linecolor "#08306b"
set logscale y
set ylabel "latency of light requests, µs"
set xrange [-0.6:6.6]
set xtics nomirror scale 0
set grid ytics
set key outside right top
)";

std::string plot_script(std::span<const figures> trials) {
  double worst = 100;
  for (const figures& trial : trials) worst = std::max(worst, trial.light_latency.back());
  // One scale for all the panels, so that the loads can be compared by eye.
  std::string script = fmt::format("{}set yrange [10:{:.0f}]\n", plot_settings, 1.5 * worst);
  for (; !trials.empty(); trials = trials.subspan(arrangements.size())) {
    script += fmt::format("set title '{} load, {:.0f} requests a second'\n$panel << END\n", trials[0].load,
                          trials[0].offered_each_second);
    for (const figures& trial : trials.first(arrangements.size())) {
      script += fmt::format("\"{}\\npeak {:.0f}k/s\" {}\n", trial.arrangement, trial.peak_each_second / 1000,
                            fmt::join(trial.light_latency, " "));
    }
    script += "END\nplot $panel using 2:xtic(1) title 'p50', '' using 3 title 'p99', '' using 4 title 'p99.9'\n";
  }
  return script + "unset multiplot\n";
}

}  // namespace

void print_heading() {
  fmt::print(
      "| Load      | Arrangement      | Offered/s | Served/s |   Peak/s |  p50 µs |  p99 µs | p99.9 µs | Slow p99 µs "
      "|\n"
      "|-----------|------------------|----------:|---------:|---------:|--------:|--------:|---------:|------------:|"
      "\n");
}

void print_line(const figures& trial) {
  const auto [p50, p99, p999] = trial.light_latency;
  fmt::print("| {:<9} | {:<16} | {:>9.0f} | {:>8.0f} | {:>8.0f} | {:>7.0f} | {:>7.0f} | {:>8.0f} | {:>11} |\n",
             trial.load, trial.arrangement, trial.offered_each_second, trial.served_each_second, trial.peak_each_second,
             p50, p99, p999, trial.slow_p99 ? fmt::format("{:.0f}", *trial.slow_p99) : "");
  std::fflush(stdout);
}

// The path reaches gnuplot as its standard output, so neither a shell nor gnuplot interprets it.
void write_plot(const std::string& path, std::span<const figures> trials) {
  std::fflush(stdout);
  child_process{[&] {
    checked(std::freopen(path.c_str(), "w", stdout) != nullptr ? 0 : -1, path.c_str());
    std::signal(SIGPIPE, SIG_IGN);
    std::FILE* const gnuplot = popen("gnuplot", "w");
    expect(gnuplot != nullptr && std::fputs(plot_script(trials).c_str(), gnuplot) >= 0 && pclose(gnuplot) == 0,
           "gnuplot is installed and draws the plot");
  }}.join();
}

}  // namespace bench::patterns
