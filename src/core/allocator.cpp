#include <heddle/core/allocator.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "core/slabs.hpp"

namespace heddle::detail {
namespace {

// Under a sanitizer every block comes from the heap, so that it sees each frame's whole life.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool uses_slabs = false;
#elif defined(__has_feature)
// NOLINTNEXTLINE(misc-redundant-expression): both are zero in some builds.
constexpr bool uses_slabs = !(__has_feature(address_sanitizer) || __has_feature(thread_sanitizer));
#else
constexpr bool uses_slabs = true;
#endif

constexpr std::size_t bin_capacity(std::size_t bin) noexcept {
  const std::size_t bytes = std::size_t{block_size(bin) <= 2048 ? 128U : 32U} << 10U;
  return std::clamp<std::size_t>(bytes / block_size(bin), 4, 1024);
}

constinit std::array<block_bin, bin_count> no_bins{};
constinit thread_local bool has_thread_ended = false;

struct thread_bins : pinned {
  thread_bins() noexcept {
    for (std::size_t bin = 0; bin < bin_count; ++bin) bins[bin] = {nullptr, bin_capacity(bin)};
    these_bins = bins.data();
  }
  ~thread_bins() {
    these_bins = no_bins.data();
    has_thread_ended = true;
    for (const block_bin& bin : bins) give_back_blocks(bin.head);
  }

  std::array<block_bin, bin_count> bins{};
};

/// Null while the thread's other thread-local objects are being destroyed.
block_bin* own_bin(std::size_t bin) noexcept {
  if (these_bins == no_bins.data()) {
    if (has_thread_ended) return nullptr;
    thread_local thread_bins own;  // NOLINT(misc-const-correctness): changed through `these_bins`.
  }
  return &these_bins[bin];
}

}  // namespace

HEDDLE_FAST_THREAD_LOCAL block_bin* these_bins = no_bins.data();

void* allocate_uncached(std::size_t size) {
  if (!uses_slabs || size > large_block_limit) return ::operator new(size);
  const std::size_t index = bin_index(size);
  block_bin* bin = own_bin(index);
  if (bin == nullptr) return take_blocks(index, 1).head;
  if (bin->head == nullptr) {
    const block_chain chain = take_blocks(index, bin_capacity(index) / 2);
    *bin = {chain.head, bin_capacity(index) - chain.count};
  }
  return bin->pop();
}

void deallocate_uncached(void* block, std::size_t size) noexcept {
  if (!uses_slabs || size > large_block_limit) {
    ::operator delete(block);
    return;
  }
  const std::size_t index = bin_index(size);
  block_bin* bin = own_bin(index);
  if (bin == nullptr) {
    give_back_blocks(::new (block) free_block{nullptr});
    return;
  }
  if (bin->room == 0) {
    give_back_blocks(bin->head);
    *bin = {nullptr, bin_capacity(index)};
  }
  bin->push(block);
}

}  // namespace heddle::detail
