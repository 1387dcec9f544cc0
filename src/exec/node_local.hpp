#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

#include <heddle/core/allocator.hpp>

namespace heddle::detail {

/// Has `new` take an over-aligned object from the calling thread's slabs, and so from its NUMA node. `malloc` would not
/// do: it gives a new thread the heap of one that has ended, wherever that ran.
struct node_local {
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    const auto padding = static_cast<std::size_t>(alignment);
    void* const block = allocate(size + padding);
    auto** const object = std::bit_cast<void**>((std::bit_cast<std::uintptr_t>(block) + padding) & ~(padding - 1));
    object[-1] = block;  // There is room, since blocks are aligned to `block_alignment`.
    return static_cast<void*>(object);
  }

  static void operator delete(void* object, std::size_t size, std::align_val_t alignment) noexcept {
    deallocate(static_cast<void**>(object)[-1], size + static_cast<std::size_t>(alignment));
  }
};

}  // namespace heddle::detail
