#pragma once

#include <cstddef>
#include <vector>

#include "harness/row.hpp"

namespace bench {

/// The samples of one side of a row, in the order taken. The figures need at least one.
struct series {
  std::vector<double> samples;

  [[nodiscard]] double median() const;
  [[nodiscard]] double lowest() const;
  [[nodiscard]] double highest() const;
};

struct comparison {
  const row* subject;
  series heddle;
  series peer;

  /// The ratio of the medians, the way round that the row's target is stated.
  [[nodiscard]] double ratio() const;
  [[nodiscard]] bool meets_target() const;
};

/// Runs `take` in a fresh process, so that no sample inherits the heap or the threads of another.
double take_sample(const sampler& take, effort amount);

/// Samples both sides in turn, alternating which goes first.
comparison compare(const row& subject, effort amount, std::size_t repetitions);

}  // namespace bench
