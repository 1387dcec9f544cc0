#pragma once

#include <string>
#include <vector>

#include <heddle/observe/stall.hpp>
#include <heddle/observe/tasks.hpp>

#include "console/census.hpp"

// The console's JSON. Durations are in seconds, and lists that a program can make long are cut.
namespace heddle::detail::web {

[[nodiscard]] std::string metrics_json(census& source);
[[nodiscard]] std::string health_json(const std::vector<executor_stats>& stuck);
[[nodiscard]] std::string stalls_json(const std::vector<stall>& stalls);
[[nodiscard]] std::string tasks_json(const task_dump& dump);

}  // namespace heddle::detail::web
