#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <vector>

#include <hwloc.h>

#include <heddle/core/compiler.hpp>

namespace heddle::detail {

/// A set of CPUs or NUMA nodes, by the operating system's numbers.
class bitmap {
 public:
  bitmap() : bits_{hwloc_bitmap_alloc()} {
    if (!bits_) throw std::bad_alloc{};
  }
  explicit bitmap(unsigned only) : bitmap{} { add(only); }

  void add(unsigned id) {
    if (hwloc_bitmap_set(get(), id) != 0) throw std::bad_alloc{};
  }
  [[nodiscard]] hwloc_bitmap_t get() const noexcept { return bits_.get(); }

 private:
  struct release {
    void operator()(hwloc_bitmap_t bits) const noexcept { hwloc_bitmap_free(bits); }
  };
  std::unique_ptr<hwloc_bitmap_s, release> bits_;
};

std::vector<unsigned> members_of(hwloc_const_bitmap_t set);

/// The machine as hwloc sees it, with the parts that this process may not use. It never changes, so any thread may call
/// any member. If hwloc's environment variables describe another machine, binding succeeds and does nothing.
class topology : pinned {
 public:
  /// Loads it on first use, for the life of the process. Throws `std::system_error`.
  static const topology& get();
  /// Has later calls of `get` give the machine that the environment describes now.
  static void reload();

  [[nodiscard]] hwloc_topology_t handle() const noexcept { return handle_.get(); }
  [[nodiscard]] bool has_many_nodes() const noexcept;

  /// These throw `std::invalid_argument`, naming `user`, the number, and those that exist.
  [[nodiscard]] hwloc_obj_t cpu(unsigned id, std::string_view user) const;
  [[nodiscard]] hwloc_obj_t node(unsigned id, std::string_view user) const;

  /// The CPUs of the host program's affinity mask.
  [[nodiscard]] bitmap usable_cpus() const;

  /// The firmware's relative cost for one node to reach another's memory, or zero if it gives none.
  [[nodiscard]] unsigned latency(hwloc_obj_t from, hwloc_obj_t to) const noexcept;

  /// Has untouched pages come from a node for as long as it has room. False, with `errno`, if that is refused.
  [[nodiscard]] bool place_pages(void* pages, std::size_t size, unsigned node) const;
  [[nodiscard]] std::optional<unsigned> node_of_address(const void* address) const;

 private:
  topology();

  struct destroy {
    void operator()(hwloc_topology_t handle) const noexcept { hwloc_topology_destroy(handle); }
  };
  struct release_distances {
    hwloc_topology_t handle;
    void operator()(hwloc_distances_s* matrix) const noexcept { hwloc_distances_release(handle, matrix); }
  };

  std::unique_ptr<hwloc_topology, destroy> handle_;
  std::unique_ptr<hwloc_distances_s, release_distances> latencies_{nullptr, {}};
  const topology* replaced_ = nullptr;  ///< Kept, since executors may still refer to it.
};

class slab_store;

/// The slabs whose pages come from a node. Null on a machine with one node, where all do.
slab_store* slabs_on(unsigned node);

}  // namespace heddle::detail
