#include "modules/task_manager.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <array>
#include <string_view>

#include "modules/refusal.hpp"

namespace control_plane {
namespace {

// fnmatch would stop at a NUL and give a wrong answer.
void check_text(std::string_view what, std::string_view text, std::size_t limit) {
  refuse_if_longer(what, text, limit);
  if (text.contains('\0')) throw refusal{fmt::format("{} holds a NUL byte", what)};
}

}  // namespace

task_manager::task_manager(std::size_t preloaded) {
  constexpr std::array kinds{"train", "evaluate", "shuffle", "ingest", "serve"};
  constexpr std::array states{"pending", "running", "finished", "failed"};
  for (std::size_t id = 1; id <= preloaded; ++id) {
    descriptions_.push_back(
        fmt::format("{}-{} on node-{} state={}", kinds[id % kinds.size()], id, id % 97, states[id % states.size()]));
  }
}

std::size_t task_manager::add(std::string description) {
  check_text("task description", description, max_description_bytes);
  descriptions_.push_back(std::move(description));
  return descriptions_.size();
}

task_matches task_manager::query(const std::string& pattern) const {
  check_text("task pattern", pattern, max_pattern_bytes);
  const std::string anywhere = fmt::format("*{}*", pattern);
  task_matches matches;
  for (std::size_t id = descriptions_.size(); id > 0; --id) {
    const std::string& description = descriptions_[id - 1];
    if (::fnmatch(anywhere.c_str(), description.c_str(), FNM_CASEFOLD | FNM_NOESCAPE) != 0) continue;
    if (++matches.count <= max_rows) matches.newest.push_back({id, description});
  }
  return matches;
}

}  // namespace control_plane
