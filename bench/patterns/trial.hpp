#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>

#include "patterns/arrangements.hpp"

namespace bench::patterns {

struct load {
  const char* name;
  std::size_t burst;  ///< Requests that arrive at one instant. The gaps between those instants are exponential.
  double heavy_share;
  double storing_share;
};

constexpr std::array loads{load{"sustained", 1, 0, 0}, load{"burst", 100, 0, 0}, load{"mixed", 1, 0.01, 0.01}};

struct trial_settings {
  std::size_t threads = 1;
  double utilisation = 0.3;  ///< The share of those threads' time that the computing alone asks for.
  double seconds = 1.5;
};

/// Latencies are microseconds from when a request was due, however late the client was in sending it.
struct figures {
  const char* load;
  const char* arrangement;
  double offered_each_second;
  double served_each_second;
  double peak_each_second;              ///< With every request due at once.
  std::array<double, 3> light_latency;  ///< At p50, p99 and p99.9.
  std::optional<double> slow_p99;       ///< Of the heavy and the storing requests.
};

/// Throws if any request is answered wrongly. Every arrangement gets the same requests at the same times.
figures run_trial(const arrangement& tried, const load& offered, const trial_settings& settings);

}  // namespace bench::patterns
