#pragma once

#include <cstddef>
#include <new>

#include <heddle/core/compiler.hpp>

// Memory for coroutine frames and other short-lived blocks. Each thread caches free blocks by size; behind the caches
// lie shared slabs, which go back to the system a second or two after they empty. Any thread may free any block.
namespace heddle::detail {

inline constexpr std::size_t block_alignment = 16;
inline constexpr std::size_t tiny_block_limit = 160;
/// Above that, blocks fill whole cache lines, so that tasks that were made together do not slow each other's cores.
inline constexpr std::size_t small_block_step = 64;
inline constexpr std::size_t small_block_limit = 1024;
inline constexpr std::size_t large_block_step = 512;
inline constexpr std::size_t large_block_limit = 16384 + 1024;
inline constexpr std::size_t tiny_bin_count = tiny_block_limit / block_alignment;
inline constexpr std::size_t small_bin_count =
    tiny_bin_count + ((small_block_limit - tiny_block_limit) / small_block_step) + 1;

struct free_block {
  free_block* next;
};

struct block_bin {
  free_block* head;
  std::size_t room;  ///< How many more blocks the bin takes.

  void* pop() noexcept {
    free_block* block = head;
    head = block->next;
    ++room;
    return block;
  }
  void push(void* block) noexcept {
    head = ::new (block) free_block{head};
    --room;
  }
};

/// The calling thread's bins. Until it has its own, these are empty and have no room.
extern HEDDLE_FAST_THREAD_LOCAL block_bin* these_bins;

void* allocate_uncached(std::size_t size);
void deallocate_uncached(void* block, std::size_t size) noexcept;

constexpr std::size_t bin_index(std::size_t size) noexcept {
  if (size > small_block_limit) return small_bin_count + ((size - small_block_limit - 1) / large_block_step);
  if (size > tiny_block_limit) return small_bin_count - 1 - ((small_block_limit - size) / small_block_step);
  return (size - 1) / block_alignment;
}

inline void* allocate(std::size_t size) {
  if (size <= large_block_limit) [[likely]] {
    block_bin& bin = these_bins[bin_index(size)];
    if (bin.head != nullptr) [[likely]] {
      return bin.pop();
    }
  }
  return allocate_uncached(size);
}

/// `size` is what was given to `allocate`.
inline void deallocate(void* block, std::size_t size) noexcept {
  if (size <= large_block_limit) [[likely]] {
    block_bin& bin = these_bins[bin_index(size)];
    if (bin.room != 0) [[likely]] {
      bin.push(block);
      return;
    }
  }
  deallocate_uncached(block, size);
}

/// Makes `new`, and the frames of coroutines with this promise, use the blocks above.
struct block_allocated {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized `delete` below is its match.
  static void* operator new(std::size_t size) { return allocate(size); }
  static void operator delete(void* block, std::size_t size) noexcept { deallocate(block, size); }
};

/// The same for objects that hold a user's type, which may be over-aligned.
struct block_allocated_object : block_allocated {
  using block_allocated::operator new;
  using block_allocated::operator delete;
  static void* operator new(std::size_t size, std::align_val_t alignment) { return ::operator new(size, alignment); }
  // With a size parameter, Clang would not call it when the constructor throws.
  static void operator delete(void* block, std::align_val_t alignment) noexcept { ::operator delete(block, alignment); }
};

}  // namespace heddle::detail
