#include "observe/wait_graph.hpp"

#include <algorithm>
#include <span>

namespace heddle::detail {

void wait_graph::add(const sighting& waiter, std::size_t group, const dependency& wait) {
  const auto [entry, is_new] = node_by_address_.emplace(waiter.address, nodes_.size());
  if (is_new) nodes_.push_back({waiter.id, group, {}});
  if (is_new && waiter.parent == sighting::no_parent) root_by_id_.emplace(waiter.id, entry->second);
  nodes_[entry->second].waits.push_back(wait);
}

std::size_t wait_graph::target_of(const node& waiter, const dependency& wait) const {
  if (const auto found = node_by_address_.find(wait.awaited); found != node_by_address_.end()) {
    // A branch that has ended may have left its address to another task's.
    if (wait.locked_by == 0 || nodes_[found->second].id == wait.locked_by) return found->second;
  }
  // A task that waits for a mutex whose guard it has moved has most likely passed that on.
  if (wait.awaited != nullptr || wait.locked_by == waiter.id) return nobody;
  const auto found = root_by_id_.find(wait.locked_by);
  return found != root_by_id_.end() ? found->second : nobody;
}

std::vector<std::vector<deadlock_step>> wait_graph::cycles() const {
  struct visit {
    std::size_t node;
    std::size_t waits_followed;
  };
  constexpr std::size_t unseen = SIZE_MAX;
  constexpr std::size_t done = SIZE_MAX - 1;

  std::vector<std::vector<deadlock_step>> found;
  std::vector<std::size_t> depth_of(nodes_.size(), unseen);
  std::vector<visit> path;
  const auto enter = [&](std::size_t index) {
    depth_of[index] = path.size();
    path.push_back({index, 0});
  };
  const auto leave_to = [&](std::size_t depth) {
    for (; path.size() > depth; path.pop_back()) depth_of[path.back().node] = done;
  };
  const auto name_cycle = [&](std::size_t depth) {
    std::vector<deadlock_step>& cycle = found.emplace_back();
    for (const visit& step : std::span{path}.subspan(depth)) {
      const node& waiter = nodes_[step.node];
      const dependency& wait = waiter.waits[step.waits_followed - 1];
      if (wait.locked_by == 0 && nodes_[target_of(waiter, wait)].id == waiter.id && path.size() > depth + 1) continue;
      cycle.push_back({waiter.id, waiter.group, wait.awaited == nullptr});
    }
    std::ranges::rotate(cycle, std::ranges::min_element(cycle, {}, &deadlock_step::id));
  };

  for (std::size_t start = 0; start < nodes_.size(); ++start) {
    if (depth_of[start] == unseen) enter(start);
    while (!path.empty()) {
      visit& last = path.back();
      const node& waiter = nodes_[last.node];
      if (last.waits_followed == waiter.waits.size()) {
        leave_to(path.size() - 1);
        continue;
      }
      const std::size_t next = target_of(waiter, waiter.waits[last.waits_followed++]);
      const std::size_t depth = next != nobody ? depth_of[next] : done;
      if (depth == unseen) {
        enter(next);
      } else if (depth != done) {
        name_cycle(depth);
        leave_to(depth);
      }
    }
  }
  return found;
}

}  // namespace heddle::detail
