#include "exec/topology.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include <fmt/format.h>
#include <hwloc/glibc-sched.h>

#include "core/affinity.hpp"
#include "core/slabs.hpp"

namespace heddle::detail {
namespace {

constinit std::atomic<const topology*> loaded_topology{nullptr};

void check_loading(int result) {
  if (result != 0) throw std::system_error{errno, std::generic_category(), "cannot read the machine's topology"};
}

[[noreturn]] void throw_unknown(std::string_view user, std::string_view kind, unsigned id, hwloc_const_bitmap_t known) {
  std::array<char, 256> list{};
  hwloc_bitmap_list_snprintf(list.data(), list.size(), known);
  throw std::invalid_argument{
      fmt::format("heddle: {:?} asks for {} {}, but this machine has only {}", user, kind, id, list.data())};
}

}  // namespace

std::vector<unsigned> members_of(hwloc_const_bitmap_t set) {
  std::vector<unsigned> ids;
  for (int id = hwloc_bitmap_first(set); id >= 0; id = hwloc_bitmap_next(set, id)) {
    ids.push_back(static_cast<unsigned>(id));
  }
  return ids;
}

topology::topology() {
  hwloc_topology_t made = nullptr;
  check_loading(hwloc_topology_init(&made));
  handle_.reset(made);
  // Without the second flag, hwloc would move the caller to each CPU in turn to ask it about itself.
  check_loading(
      hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING));
  check_loading(hwloc_topology_load(made));

  unsigned count = 1;
  hwloc_distances_s* matrix = nullptr;
  check_loading(
      hwloc_distances_get_by_type(made, HWLOC_OBJ_NUMANODE, &count, &matrix, HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0));
  latencies_ = {matrix, {made}};
}

// No lock, which a child of `fork` could find taken.
const topology& topology::get() {
  const topology* found = loaded_topology.load();
  if (found != nullptr) return *found;
  std::unique_ptr<const topology> made{new topology};
  return loaded_topology.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
}

void topology::reload() {
  auto* const made = new topology;
  made->replaced_ = loaded_topology.exchange(made);
}

bool topology::has_many_nodes() const noexcept { return hwloc_get_nbobjs_by_type(handle(), HWLOC_OBJ_NUMANODE) > 1; }

hwloc_obj_t topology::cpu(unsigned id, std::string_view user) const {
  if (auto* const found = hwloc_get_pu_obj_by_os_index(handle(), id)) return found;
  throw_unknown(user, "core", id, hwloc_topology_get_topology_cpuset(handle()));
}

hwloc_obj_t topology::node(unsigned id, std::string_view user) const {
  if (auto* const found = hwloc_get_numanode_obj_by_os_index(handle(), id)) return found;
  throw_unknown(user, "NUMA node", id, hwloc_topology_get_topology_nodeset(handle()));
}

bitmap topology::usable_cpus() const {
  bitmap usable;
  if (hwloc_topology_is_thissystem(handle()) != 0) {
    const cpu_mask mask = host_affinity();
    hwloc_cpuset_from_glibc_sched_affinity(handle(), usable.get(), mask.data(), sizeof mask);
    hwloc_bitmap_and(usable.get(), usable.get(), hwloc_topology_get_topology_cpuset(handle()));
  } else {
    hwloc_bitmap_copy(usable.get(), hwloc_topology_get_allowed_cpuset(handle()));
  }
  return usable;
}

unsigned topology::latency(hwloc_obj_t from, hwloc_obj_t to) const noexcept {
  hwloc_uint64_t there = 0;
  hwloc_uint64_t back = 0;
  if (latencies_) hwloc_distances_obj_pair_values(latencies_.get(), from, to, &there, &back);
  return static_cast<unsigned>(there);
}

bool topology::place_pages(void* pages, std::size_t size, unsigned node) const {
  // Without HWLOC_MEMBIND_STRICT this is a preference, so a full node does not end the process.
  return hwloc_set_area_membind(handle(), pages, size, bitmap{node}.get(), HWLOC_MEMBIND_BIND,
                                HWLOC_MEMBIND_BYNODESET) == 0;
}

std::optional<unsigned> topology::node_of_address(const void* address) const {
  const bitmap nodes;
  hwloc_get_area_memlocation(handle(), address, 1, nodes.get(), HWLOC_MEMBIND_BYNODESET);
  if (hwloc_bitmap_iszero(nodes.get()) != 0) {
    // A page that is not in memory may yet be promised to one node.
    hwloc_membind_policy_t policy{};
    if (hwloc_get_area_membind(handle(), address, 1, nodes.get(), &policy, HWLOC_MEMBIND_BYNODESET) != 0 ||
        hwloc_bitmap_weight(nodes.get()) != 1) {
      return std::nullopt;
    }
  }
  return static_cast<unsigned>(hwloc_bitmap_first(nodes.get()));
}

slab_store* slabs_on(unsigned node) {
  if (!topology::get().has_many_nodes()) return nullptr;
  // If this is refused, the pages still follow the first thread to touch them, which is one pinned to that node.
  const page_placer place = [](void* pages, std::size_t size, unsigned home) {
    static_cast<void>(topology::get().place_pages(pages, size, home));
  };
  return &slabs_of_node(node, place);
}

}  // namespace heddle::detail
