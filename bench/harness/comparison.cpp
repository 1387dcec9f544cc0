#include "harness/comparison.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iterator>

#include <heddle/observe/stall.hpp>

#include "harness/measure.hpp"

namespace bench {

double series::median() const {
  auto sorted = samples;
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

double series::lowest() const { return std::ranges::min(samples); }

double series::highest() const { return std::ranges::max(samples); }

// The two samples of a pair are taken back to back, so a change in the machine's speed spoils one pair at most.
double comparison::ratio() const {
  const bool is_gain = subject->goal.is == target::kind::times_better;
  series ratios;
  std::ranges::transform(heddle.samples, peer.samples, std::back_inserter(ratios.samples),
                         [is_gain](double own, double other) { return is_gain ? other / own : own / other; });
  return ratios.median();
}

bool comparison::meets_target() const {
  const target goal = subject->goal;
  return goal.is == target::kind::times_better ? ratio() >= goal.bound : ratio() <= goal.bound;
}

double take_sample(const sampler& take, effort amount) {
  static auto* const cost = static_cast<double*>(shared_memory(sizeof(double)));
  std::fflush(stdout);
  child_process{[&] {
    alarm(static_cast<unsigned>(120 * std::max(1.0, amount.scale)));
    // Several rows hold a thread on purpose. The watchdog still does all its work, but its reports stay out of the
    // table.
    const heddle::subscription quiet = heddle::on_stall([](const heddle::stall&) {});
    *cost = take(amount);
  }}.join();
  return *cost;
}

comparison compare(const row& subject, effort amount, std::size_t repetitions) {
  comparison result{&subject, {}, {}};
  for (std::size_t turn = 0; turn < 2 * repetitions; ++turn) {
    const bool heddles_turn = turn % 4 == 0 || turn % 4 == 3;
    (heddles_turn ? result.heddle : result.peer)
        .samples.push_back(take_sample(heddles_turn ? subject.heddle : subject.peer, amount));
  }
  return result;
}

}  // namespace bench
