#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/core/stats.hpp>

namespace heddle {

/// The waits on every channel, lock or other primitive of one name. An operation that ends at once is not a wait.
struct wait_stats {
  std::string name;
  std::uint64_t waiting = 0;
  std::uint64_t count = 0;      ///< Waits that have ended, in whichever way.
  std::uint64_t cancelled = 0;  ///< Those of them that were cancelled or timed out.
  duration_stats time;
};

/// A row for each name in the process, longest total time first. Any thread.
[[nodiscard]] std::vector<wait_stats> wait_snapshot();

/// The row of that name; all zero if there is none.
[[nodiscard]] wait_stats waits_on(std::string_view name);

}  // namespace heddle
