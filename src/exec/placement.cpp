#include "exec/placement.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <stdexcept>
#include <system_error>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include <heddle/core/priority.hpp>

#include "core/affinity.hpp"
#include "core/platform.hpp"
#include "core/slabs.hpp"
#include "exec/topology.hpp"

namespace heddle::detail {
namespace {

/// hwloc hangs a node beside the CPUs that it serves, not above them. Of several there, the first is ordinary memory.
hwloc_obj_t home_node(hwloc_obj_t cpu) noexcept {
  hwloc_obj_t at = cpu;
  while (at->memory_arity == 0) at = at->parent;
  while (at->type != HWLOC_OBJ_NUMANODE) at = at->memory_first_child;
  return at;
}

/// The usable CPUs in the order that spreads any number of threads best: the nodes take turns, and no core gets a
/// second thread before every core has one.
std::vector<unsigned> spread_cpus(const topology& machine, std::string_view user) {
  std::map<hwloc_obj_t, unsigned> seen_on_core;
  std::map<std::pair<unsigned, unsigned>, unsigned> seen_on_node;
  std::map<std::tuple<unsigned, unsigned, unsigned>, unsigned> ranked;
  for (const unsigned id : members_of(machine.usable_cpus().get())) {
    auto* const cpu = machine.cpu(id, user);
    auto* const core = hwloc_get_ancestor_obj_by_type(machine.handle(), HWLOC_OBJ_CORE, cpu);
    const unsigned sibling = core != nullptr ? seen_on_core[core]++ : 0;
    const unsigned node = home_node(cpu)->os_index;
    ranked[{sibling, seen_on_node[{node, sibling}]++, node}] = id;
  }
  std::vector<unsigned> ids;
  for (const auto& [rank, id] : ranked) ids.push_back(id);
  return ids;
}

std::vector<unsigned> usable_ids(const topology& machine, pin::unit unit, std::string_view user) {
  std::vector<unsigned> cpus = spread_cpus(machine, user);
  if (cpus.empty()) throw std::invalid_argument{fmt::format("heddle: hwloc knows no core that {:?} may use", user)};
  if (unit == pin::unit::cores) return cpus;
  bitmap nodes;
  for (const unsigned id : cpus) nodes.add(home_node(machine.cpu(id, user))->os_index);
  return members_of(nodes.get());
}

}  // namespace

struct placement::place {
  unsigned id;  ///< Of the core or node.
  bitmap cpus;
  hwloc_obj_t part = nullptr;  ///< The smallest part of the machine that has all of `cpus`.
  hwloc_obj_t node = nullptr;
  std::size_t domain = 0;
};

placement::placement(std::string executor, const pin& wanted) : executor_{std::move(executor)}, unit_{wanted.to} {
  if (unit_ == pin::unit::none) {
    if (wanted.ids.empty()) return;
    throw std::invalid_argument{
        fmt::format("heddle: the pin of {:?} has numbers but no unit; use pin::to_cores or pin::to_nodes", executor_)};
  }
  if (is_simulated()) return;  // Its threads share a real one, and its runs are the same on any machine.
  machine_ = &topology::get();
  for (const unsigned id : wanted.ids.empty() ? usable_ids(*machine_, unit_, executor_) : wanted.ids) add_place(id);
  if (nodes_.size() > any_domain) {
    throw std::invalid_argument{
        fmt::format("heddle: {:?} is pinned to more than {} NUMA nodes", executor_, any_domain)};
  }
  const bitmap covered;
  for (const place& each : places_) hwloc_bitmap_or(covered.get(), covered.get(), each.cpus.get());
  cpu_count_ = hwloc_bitmap_weight(covered.get());
}

placement::~placement() = default;

void placement::add_place(unsigned id) {
  place added{id, {}};
  auto* const cpus = added.cpus.get();
  if (unit_ == pin::unit::cores) {
    added.node = home_node(machine_->cpu(id, executor_));
    added.cpus.add(id);
  } else {
    added.node = machine_->node(id, executor_);
    // Only a node that was asked for by number can lie wholly outside the affinity mask.
    hwloc_bitmap_and(cpus, added.node->cpuset, machine_->usable_cpus().get());
    if (hwloc_bitmap_iszero(cpus) != 0) hwloc_bitmap_copy(cpus, added.node->cpuset);
  }
  added.part = hwloc_get_obj_covering_cpuset(machine_->handle(), cpus);
  if (added.part == nullptr) {
    throw std::invalid_argument{fmt::format("heddle: {:?} asks for NUMA node {}, which has no cores", executor_, id)};
  }
  added.domain = find_domain(added.node->os_index).value_or(nodes_.size());
  if (added.domain == nodes_.size()) nodes_.push_back(added.node->os_index);
  places_.push_back(std::move(added));
}

const placement::place& placement::place_of(std::size_t thread) const noexcept {
  return places_[thread % places_.size()];
}

std::size_t placement::domain_count() const noexcept { return places_.empty() ? 1 : nodes_.size(); }

std::size_t placement::domain_of_thread(std::size_t thread) const noexcept {
  return places_.empty() ? 0 : place_of(thread).domain;
}

pin placement::pin_of_thread(std::size_t thread) const {
  return places_.empty() ? pin{} : pin{unit_, {place_of(thread).id}};
}

unsigned placement::distance(std::size_t thread, std::size_t other) const noexcept {
  if (places_.empty()) return 0;
  const place& from = place_of(thread);
  const place& to = place_of(other);
  const int levels = hwloc_topology_get_depth(machine_->handle());
  const int levels_up = levels - 1 - hwloc_get_common_ancestor_obj(machine_->handle(), from.part, to.part)->depth;
  const unsigned remoteness = from.node == to.node ? 0 : 1 + machine_->latency(from.node, to.node);
  return (remoteness * static_cast<unsigned>(levels)) + static_cast<unsigned>(levels_up);
}

void placement::bind(std::size_t thread) const {
  if (places_.empty()) return;
  const place& own = place_of(thread);
  const thread_pin pinned_here{own.node->os_index, host_affinity()};
  if (hwloc_set_cpubind(machine_->handle(), own.cpus.get(), HWLOC_CPUBIND_THREAD) != 0) {
    const std::error_code error{errno, std::generic_category()};
    throw std::system_error{error, fmt::format("cannot bind a thread of {:?} to {} {}", executor_,
                                               unit_ == pin::unit::cores ? "core" : "NUMA node", own.id)};
  }
  note_pinned(pinned_here);
  if (slab_store* const local = slabs_on(pinned_here.node)) use_slabs(*local);
}

std::optional<std::size_t> placement::find_domain(unsigned node) const noexcept {
  const auto found = std::ranges::find(nodes_, node);
  if (found == nodes_.end()) return std::nullopt;
  return found - nodes_.begin();
}

std::optional<std::size_t> placement::domain_of_node(unsigned node) const {
  const auto domain = find_domain(node);
  if (!domain) static_cast<void>(topology::get().node(node, executor_));
  return domain;
}

std::optional<std::size_t> placement::domain_of_address(const void* address) const {
  if (domain_count() == 1) return std::nullopt;
  const auto node = machine_->node_of_address(address);
  return node ? find_domain(*node) : std::nullopt;
}

}  // namespace heddle::detail
