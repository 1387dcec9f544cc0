#include <heddle/exec/numa.hpp>

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include <fmt/format.h>

#include "core/affinity.hpp"
#include "core/platform.hpp"
#include "core/slabs.hpp"
#include "exec/topology.hpp"

namespace heddle {

std::vector<unsigned> numa_nodes() {
  return detail::members_of(hwloc_topology_get_allowed_nodeset(detail::topology::get().handle()));
}

unsigned current_numa_node() noexcept {
  if (const auto& pinned = detail::this_thread_pin()) return pinned->node;
  unsigned node = 0;
  ::getcpu(nullptr, &node);
  return node;
}

std::optional<unsigned> numa_node_of(const void* address) { return detail::topology::get().node_of_address(address); }

namespace detail {
namespace {

/// Slabs cut blocks end to end from a cache line's boundary, which aligns them as far as their size is.
bool fits_a_slab(std::size_t size, std::size_t alignment) noexcept {
  return size <= large_block_limit && alignment <= cache_line;
}

auto map_on_node(std::size_t size, unsigned node) {
  void* const mapped = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc{};
  const auto unmap = [size](void* pages) { ::munmap(pages, size); };
  std::unique_ptr<void, decltype(unmap)> pages{mapped, unmap};
  if (topology::get().place_pages(mapped, size, node)) return pages;
  const std::error_code error{errno, std::generic_category()};
  throw std::system_error{error, fmt::format("cannot bind memory to NUMA node {}", node)};
}

}  // namespace

node_memory::node_memory(unsigned node) : node_{topology::get().node(node, "node_allocator")->os_index} {
  slabs_ = slabs_on(node);
  if (slabs_ != nullptr) map_on_node(1, node);  // Slabs pass over a refusal, so look for one here.
}

void* node_memory::allocate(std::size_t size, std::size_t alignment) const {
  if (slabs_ == nullptr) return ::operator new(size, std::align_val_t{alignment});
  size = std::max(size, alignment);
  if (fits_a_slab(size, alignment)) return take_blocks(*slabs_, bin_index(size), 1).head;
  return map_on_node(size, node_).release();
}

void node_memory::deallocate(void* block, std::size_t size, std::size_t alignment) const noexcept {
  if (slabs_ == nullptr) {
    ::operator delete(block, std::align_val_t{alignment});
  } else if (fits_a_slab(size, alignment)) {
    give_back_blocks(::new (block) free_block{nullptr});
  } else {
    ::munmap(block, std::max(size, alignment));
  }
}

}  // namespace detail
}  // namespace heddle
