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
    auto* const object = std::bit_cast<origin*>((std::bit_cast<std::uintptr_t>(block) + padding) & ~(padding - 1));
    object[-1] = {block, size + padding};
    return object;
  }

  // With a size parameter, Clang would not call it when the constructor throws.
  static void operator delete(void* object, std::align_val_t /*alignment*/) noexcept {
    const origin found = static_cast<origin*>(object)[-1];
    deallocate(found.block, found.size);
  }

 private:
  /// Lies just before the object.
  struct origin {
    void* block;
    std::size_t size;
  };
  static_assert(sizeof(origin) <= block_alignment);
};

}  // namespace heddle::detail
