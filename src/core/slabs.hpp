#pragma once

#include <cstddef>

#include <heddle/core/allocator.hpp>

// The shared store behind the threads' bins.
namespace heddle::detail {

inline constexpr std::size_t bin_count = small_bin_count + ((large_block_limit - small_block_limit) / large_block_step);

constexpr std::size_t block_size(std::size_t bin) noexcept {
  if (bin < tiny_bin_count) return (bin + 1) * block_alignment;
  if (bin < small_bin_count) return small_block_limit - ((small_bin_count - 1 - bin) * small_block_step);
  return small_block_limit + ((bin - small_bin_count + 1) * large_block_step);
}

struct block_chain {
  free_block* head;
  std::size_t count;
};

/// Threads share one store, except that those pinned to a NUMA node of a machine with several use that node's.
class slab_store;

/// Has fresh pages come from a node. May throw `std::bad_alloc`.
using page_placer = void (*)(void* pages, std::size_t size, unsigned node);

/// Made on first use, for the life of the process.
slab_store& slabs_of_node(unsigned node, page_placer place);

/// Has the calling thread take its blocks from `store`.
void use_slabs(slab_store& store) noexcept;

/// Between one and `wanted` blocks of a bin's size. Throws `std::bad_alloc`.
block_chain take_blocks(std::size_t bin, std::size_t wanted);
block_chain take_blocks(slab_store& store, std::size_t bin, std::size_t wanted);

/// Takes back a null-terminated chain of blocks of one size.
void give_back_blocks(free_block* head) noexcept;

/// Unmaps the empty slabs that nobody has needed since the last call. True if it should be called again later.
bool trim_slabs() noexcept;

}  // namespace heddle::detail
