#include "core/slabs.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include <heddle/core/intrusive_list.hpp>

#include "core/platform.hpp"
#include "core/process_wide.hpp"
#include "core/ticker.hpp"

namespace heddle::detail {
namespace {

constexpr std::size_t slab_size = std::size_t{256} << 10U;
constexpr std::size_t arena_count = 16;
constexpr std::size_t slabs_always_kept = 8;

struct arena;

/// The head of `slab_size` aligned bytes that are cut into blocks of one size. Its arena's lock guards it.
struct alignas(cache_line) slab : list_link {
  static slab& of(void* block) noexcept {
    return *std::bit_cast<slab*>(std::bit_cast<std::uintptr_t>(block) & ~(slab_size - 1));
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return (slab_size - sizeof(slab)) / block_size(bin); }

  /// Freed blocks come first; fresh ones in address order, which the processor prefetches.
  block_chain take(std::size_t wanted) noexcept {
    block_chain chain{freed, used_before - used};
    if (freed != nullptr && chain.count > wanted) {
      free_block* last = freed;
      for (std::size_t i = 1; i < wanted; ++i) last = last->next;
      freed = std::exchange(last->next, nullptr);
      chain.count = wanted;
    } else if (freed != nullptr) {
      freed = nullptr;
    } else {
      chain.count = std::min(wanted, capacity() - used_before);
      const std::size_t size = block_size(bin);
      std::byte* block = std::bit_cast<std::byte*>(this + 1) + (used_before * size);
      chain.head = std::bit_cast<free_block*>(block);
      for (std::size_t i = 1; i < chain.count; ++i, block += size) {
        ::new (block) free_block{std::bit_cast<free_block*>(block + size)};
      }
      ::new (block) free_block{nullptr};
      used_before += chain.count;
    }
    used += chain.count;
    return chain;
  }

  arena* owner = nullptr;
  std::size_t bin = 0;
  free_block* freed = nullptr;
  std::size_t used = 0;
  std::size_t used_before = 0;  ///< Blocks below this index have been handed out at some time.
};

/// Threads spread over the arenas, so that they rarely meet at a lock.
struct alignas(cache_line) arena {
  spin_lock lock;
  slab_store* store = nullptr;
  std::array<intrusive_list<slab>, bin_count> with_room;
};

/// The first arena with the fewest threads. Each arena in use keeps slabs of every size, so threads that come and go
/// must not wander over them all.
std::size_t arena_index_of_thread() noexcept {
  static constinit std::array<std::atomic<unsigned>, arena_count> tenants{};
  const auto count_of = [](const auto& count) { return count.load(std::memory_order_relaxed); };
  thread_local const auto index =
      static_cast<std::size_t>(std::ranges::min_element(tenants, {}, count_of) - tenants.begin());
  struct tenancy : pinned {
    tenancy() noexcept { tenants[index].fetch_add(1, std::memory_order_relaxed); }
    ~tenancy() { tenants[index].fetch_sub(1, std::memory_order_relaxed); }
  };
  thread_local const tenancy own;
  return index;
}

/// Every store there is, newest first. None is ever removed.
constinit std::atomic<slab_store*> all_stores{nullptr};
constinit thread_local slab_store* store_of_thread = nullptr;

}  // namespace

class slab_store {
 public:
  static slab_store& common() {
    return *made_once<slab_store*>([] { return new slab_store{0, nullptr}; });
  }

  /// Threads that race may each make one, which does no harm.
  static slab_store& of_node(unsigned node, page_placer place) {
    for (slab_store* store = all_stores.load(); store != nullptr; store = store->next()) {
      if (store->place_ != nullptr && store->node_ == node) return *store;
    }
    return *new slab_store{node, place};
  }

  [[nodiscard]] slab_store* next() const noexcept { return next_; }

  arena& arena_of_thread() noexcept { return arenas_[arena_index_of_thread()]; }

  slab& take_empty() {
    {
      const spin_lock::guard guard{empty_lock_};
      if (slab* kept = empty_.pop_front()) {
        fewest_empty_ = std::min(fewest_empty_, --empty_count_);
        return *::new (kept) slab;
      }
    }
    const auto unmap = [](void* pages) { ::munmap(pages, slab_size); };
    std::unique_ptr<void, decltype(unmap)> fresh{map_aligned()};
    if (place_ != nullptr) place_(fresh.get(), slab_size, node_);
    return *::new (fresh.release()) slab;
  }

  void keep_empty(slab& emptied) noexcept {
    const spin_lock::guard guard{empty_lock_};
    empty_.push_front(emptied);
    if (++empty_count_ > slabs_always_kept) ticker::request_trim();
  }

  bool trim() noexcept {
    intrusive_list<slab> unwanted;
    bool more = false;
    {
      const spin_lock::guard guard{empty_lock_};
      for (; fewest_empty_ > slabs_always_kept; --fewest_empty_, --empty_count_)
        unwanted.push_back(*empty_.pop_front());
      fewest_empty_ = empty_count_;
      more = empty_count_ > slabs_always_kept;
    }
    while (slab* idle = unwanted.pop_front()) ::munmap(idle, slab_size);
    return more;
  }

 private:
  slab_store(unsigned node, page_placer place) : node_{node}, place_{place} {
    hold_across_fork(empty_lock_);
    for (arena& each : arenas_) {
      each.store = this;
      hold_across_fork(each.lock);
    }
    while (!all_stores.compare_exchange_weak(next_, this)) {
    }
  }

  static void* map_aligned() {
    void* mapped = ::mmap(nullptr, 2 * slab_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc{};
    // The highest aligned place adjoins the previous slab, so the kernel merges their mappings.
    auto* const first = static_cast<std::byte*>(mapped);
    auto* const aligned = std::bit_cast<std::byte*>(&slab::of(first + slab_size));
    ::munmap(first, static_cast<std::size_t>(aligned - first));
    if (aligned != first + slab_size)
      ::munmap(aligned + slab_size, static_cast<std::size_t>(first + slab_size - aligned));
    return aligned;
  }

  std::array<arena, arena_count> arenas_;
  unsigned node_;
  page_placer place_;  ///< Null in the common store.
  slab_store* next_ = nullptr;
  spin_lock empty_lock_;
  intrusive_list<slab> empty_;
  std::size_t empty_count_ = 0;
  std::size_t fewest_empty_ = 0;  ///< Since the last trim.
};

slab_store& slabs_of_node(unsigned node, page_placer place) { return slab_store::of_node(node, place); }

void use_slabs(slab_store& store) noexcept { store_of_thread = &store; }

block_chain take_blocks(std::size_t bin, std::size_t wanted) {
  return take_blocks(store_of_thread != nullptr ? *store_of_thread : slab_store::common(), bin, wanted);
}

block_chain take_blocks(slab_store& store, std::size_t bin, std::size_t wanted) {
  arena& own = store.arena_of_thread();
  slab* fresh = nullptr;
  while (true) {
    {
      const spin_lock::guard guard{own.lock};
      if (fresh != nullptr) own.with_room[bin].push_front(*fresh);
      if (slab* source = own.with_room[bin].first()) {
        const block_chain chain = source->take(wanted);
        if (source->used == source->capacity()) source->unlink();
        return chain;
      }
    }
    fresh = &store.take_empty();
    fresh->owner = &own;
    fresh->bin = bin;
  }
}

void give_back_blocks(free_block* head) noexcept {
  while (head != nullptr) {
    // Neighbours in the chain mostly share a slab, and go back under one lock.
    slab& home = slab::of(head);
    free_block* last = head;
    std::size_t count = 1;
    for (; last->next != nullptr && &slab::of(last->next) == &home; ++count) last = last->next;
    free_block* const rest = last->next;
    bool is_empty = false;
    {
      const spin_lock::guard guard{home.owner->lock};
      last->next = std::exchange(home.freed, head);
      home.used -= count;
      is_empty = home.used == 0;
      if (!home.is_linked()) home.owner->with_room[home.bin].push_back(home);
      if (is_empty) home.unlink();
    }
    if (is_empty) home.owner->store->keep_empty(home);
    head = rest;
  }
}

bool trim_slabs() noexcept {
  bool more = false;
  for (slab_store* store = all_stores.load(); store != nullptr; store = store->next()) more = store->trim() || more;
  return more;
}

}  // namespace heddle::detail
