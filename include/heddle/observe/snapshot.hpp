#pragma once

#include <span>
#include <string>
#include <vector>

#include <heddle/core/stats.hpp>

namespace heddle {

/// The statistics of every executor in the process that has not ended, oldest first. Never waits for any of them.
[[nodiscard]] std::vector<executor_stats> snapshot();

/// A table for people: a heading for each executor, then a line for each handler, longest total run time first.
/// Control characters in names are escaped.
[[nodiscard]] std::string to_table(std::span<const executor_stats> executors);
[[nodiscard]] inline std::string to_table(const executor_stats& executor) { return to_table({&executor, 1}); }

}  // namespace heddle
