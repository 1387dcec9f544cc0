#include "console/census.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <heddle/observe/snapshot.hpp>

namespace heddle::detail::web {

std::string valid_utf8(const std::string& text) {
  using nlohmann::json;
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

void distinct_names::assign(const std::map<std::uint64_t, std::string>& wanted) {
  std::erase_if(names_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  std::set<std::string> taken;
  for (const auto& [id, name] : names_) taken.insert(name);
  std::map<std::string, std::size_t> numbers_tried;
  for (const auto& [id, given] : wanted) {
    if (names_.contains(id)) continue;
    const std::string plain = valid_utf8(given);
    std::string name = plain;
    while (!taken.insert(name).second) name = fmt::format("{}#{}", plain, 2 + numbers_tried[plain]++);
    names_.emplace(id, std::move(name));
  }
}

std::vector<executor_stats> census::executors() {
  const std::scoped_lock lock{mutex_};
  std::vector<executor_stats> all;
  for (const executor& each : heddle::executors()) {
    if (!each.name().starts_with(own_name)) all.push_back(each.stats());
  }
  executor_names_.rename(all);
  return all;
}

std::vector<pipeline_stats> census::pipelines() {
  const std::scoped_lock lock{mutex_};
  std::vector<pipeline_stats> all = pipeline_snapshot();
  if (all.size() > max_pipelines) all.resize(max_pipelines);
  pipeline_names_.rename(all);
  return all;
}

task_dump hosts_tasks() {
  task_dump kept = collect_tasks();
  std::vector<task_group> all = std::exchange(kept.groups, {});
  std::vector<std::size_t> new_index(all.size());
  for (std::size_t index = 0; task_group& group : all) {
    new_index[index++] = kept.groups.size();
    if (!group.executor.starts_with(own_name)) {
      if (group.parent) group.parent = new_index[*group.parent];
      kept.groups.push_back(std::move(group));
    } else if (!group.parent) {
      kept.task_count -= group.count;
    }
  }
  for (auto& cycle : kept.deadlocks) {
    for (deadlock_step& step : cycle) step.group = new_index[step.group];
  }
  std::erase_if(kept.unavailable, [](const std::string& name) { return name.starts_with(own_name); });
  return kept;
}

}  // namespace heddle::detail::web
