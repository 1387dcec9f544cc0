#pragma once

#include <span>
#include <string>
#include <vector>

#include <heddle/core/executor.hpp>
#include <heddle/core/stats.hpp>

namespace heddle {

/// Every executor in the process that has not ended, oldest first.
[[nodiscard]] std::vector<executor> executors();

/// Calls `resize` on the pool or blocking pool behind a handle. Throws as that does, and `std::invalid_argument` for a
/// loop.
void resize(const executor& resized, std::size_t threads);

/// The statistics of every executor in the process that has not ended, oldest first. Never waits for any of them.
[[nodiscard]] std::vector<executor_stats> snapshot();

/// A table for people: a heading for each executor, then a line for each handler, longest total run time first.
/// Control characters in names are escaped.
[[nodiscard]] std::string to_table(std::span<const executor_stats> executors);
[[nodiscard]] inline std::string to_table(const executor_stats& executor) { return to_table({&executor, 1}); }

}  // namespace heddle
