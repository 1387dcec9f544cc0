#include "console/controls.hpp"

#include <algorithm>
#include <chrono>
#include <set>

#include <fmt/format.h>

#include <heddle/observe/snapshot.hpp>
#include <heddle/observe/stall.hpp>

#include "core/typed_text.hpp"

namespace heddle::detail::web {
namespace {

struct wanted_changes {
  std::optional<std::string> executor_name;
  std::optional<std::size_t> threads;
  std::optional<std::size_t> max_queued;
  std::optional<std::size_t> stall_threshold_ms;
};

wanted_changes parse_changes(const httplib::Params& parameters) {
  wanted_changes wanted;
  std::set<std::string> given;
  for (const auto& parameter : parameters) {
    const std::string key = lower_case(trimmed(parameter.first));
    const std::string& text = parameter.second;
    const auto number = [&](std::size_t least, std::size_t most) {
      const auto value = parse_whole_number(text);
      if (value && *value >= least && *value <= most) return *value;
      throw http_error{400, fmt::format("{} needs a whole number from {} to {}, but got {:?}", key, least, most, text)};
    };
    if (!given.insert(key).second) throw http_error{400, fmt::format("{:?} is given twice", key)};
    if (key == "executor") {
      wanted.executor_name = text;
    } else if (key == "threads") {
      wanted.threads = number(1, 4096);
    } else if (key == "max_queued") {
      wanted.max_queued = number(0, 1'000'000'000);
    } else if (key == "stall_threshold_ms") {
      wanted.stall_threshold_ms = number(1, 86'400'000);
    } else {
      throw http_error{
          400, fmt::format("{:?} is not one of stall_threshold_ms, executor, threads and max_queued", parameter.first)};
    }
  }
  const bool changes_executor = wanted.threads || wanted.max_queued;
  if (changes_executor != wanted.executor_name.has_value() || parameters.empty()) {
    throw http_error{400, "give stall_threshold_ms, or an executor with threads or max_queued"};
  }
  return wanted;
}

executor find_executor(const std::string& name, census& source) {
  const std::vector<executor_stats> known = source.executors();
  if (const auto named = std::ranges::find(known, name, &executor_stats::name); named != known.end()) {
    for (const executor& each : executors()) {
      if (each.stats().id == named->id) return each;
    }
  }
  throw http_error{404, fmt::format("there is no executor {:?}", name)};
}

}  // namespace

void apply_controls(const httplib::Params& parameters, census& source) {
  const wanted_changes wanted = parse_changes(parameters);
  if (wanted.executor_name) {
    const executor target = find_executor(*wanted.executor_name, source);
    try {  // The one step that can fail comes first.
      if (wanted.threads) resize(target, *wanted.threads);
    } catch (const std::logic_error& refusal) {
      throw http_error{400, refusal.what()};
    }
    if (wanted.max_queued) target.set_max_queued(*wanted.max_queued);
  }
  if (wanted.stall_threshold_ms) set_stall_threshold(std::chrono::milliseconds{*wanted.stall_threshold_ms});
}

}  // namespace heddle::detail::web
