#pragma once

#include <cstddef>
#include <new>
#include <utility>

#include <heddle/core/atomic.hpp>
#include <heddle/core/compiler.hpp>

namespace heddle::detail {

using item_mover = void (*)(void* place, void* source) noexcept;

/// All that a channel knows of its items' type.
struct item_type {
  template <class Item>
  static const item_type& of() noexcept {
    static constexpr item_type type{
        sizeof(Item), std::align_val_t{alignof(Item)},
        [](void* place, void* source) noexcept { ::new (place) Item(std::move(*static_cast<Item*>(source))); },
        [](void* item) noexcept { static_cast<Item*>(item)->~Item(); }};
    return type;
  }

  std::size_t size;
  std::align_val_t alignment;
  item_mover move_to;
  void (*destroy)(void* item) noexcept;
};

/// A queue of items whose memory doubles as it fills, so that a large capacity costs nothing until it is used.
///
/// 1. One thread may `try_push` while another calls `try_pop`. Everything else needs the ring to itself.
/// 2. Each end publishes its position after touching a slot, and reads the other's only when it reaches `limit`.
class item_ring : pinned {
 public:
  explicit item_ring(const item_type& type) noexcept : type_{type} {}
  ~item_ring();

  /// Moves from `item`, unless the ring holds as many items as `allow` last said.
  template <class Item>
  [[gnu::always_inline]] bool try_push(auto&& item) noexcept {
    const std::size_t position = tail_.position.load(relaxed);
    if (!usually(position < tail_.checkpoint)) {
      if (position >= tail_.limit) tail_.limit = head_.position.load(acquire) + allowed_;
      if (position >= tail_.limit) return false;
      if (tail_.plan_checkpoint<Item>(position)) prefetch_to_write(at(position + lookahead, sizeof(Item)));
    }
    ::new (at(position, sizeof(Item)))
        Item(std::move(item));  // NOLINT(bugprone-move-forwarding-reference): it may be a proxy.
    tail_.position.store(position + 1, release);
    return true;
  }

  /// Passes the first item, if there is one, to `take`, and destroys it.
  template <class Item>
  [[gnu::always_inline]] bool try_pop(auto&& take) noexcept {
    const std::size_t position = head_.position.load(relaxed);
    if (!usually(position < head_.checkpoint)) {
      if (position >= head_.limit) head_.limit = tail_.position.load(acquire);
      if (position >= head_.limit) return false;
      if (head_.plan_checkpoint<Item>(position)) __builtin_prefetch(at(position + lookahead, sizeof(Item)));
    }
    auto* const first = static_cast<Item*>(at(position, sizeof(Item)));
    take(*first);
    first->~Item();
    head_.position.store(position + 1, release);
    return true;
  }

  /// Hints, from any thread: how many items have passed each end.
  [[nodiscard]] std::size_t pushed() const noexcept { return tail_.position.load(relaxed); }
  [[nodiscard]] std::size_t popped() const noexcept { return head_.position.load(relaxed); }

  [[nodiscard]] const item_type& type() const noexcept { return type_; }
  [[nodiscard]] std::size_t size() const noexcept { return pushed() - popped(); }
  [[nodiscard]] std::size_t slots() const noexcept { return slots_; }

  /// At most `slots`.
  void allow(std::size_t items) noexcept {
    allowed_ = items;
    tail_.forget_limit();
  }
  /// There is a free slot.
  void push(void* source, item_mover move_to) noexcept;
  /// There is an item.
  void pop(void* place) noexcept;

  /// Throws `std::bad_alloc`, and then nothing has changed.
  void reserve(std::size_t count);
  /// Call `allow` afterwards.
  void swap(item_ring& other) noexcept;

 private:
  /// Each end fetches the slot this far ahead, which the other end's core may have.
  static constexpr std::size_t lookahead = 64;

  struct alignas(64) end {
    /// True if there is a slot to fetch.
    template <class Item>
    [[gnu::always_inline]] bool plan_checkpoint(std::size_t from) noexcept {
      const std::size_t next_line = from + ((64 + sizeof(Item) - 1) / sizeof(Item));
      checkpoint = next_line < limit ? next_line : limit;
      return from + lookahead < limit;
    }
    void forget_limit() noexcept { limit = checkpoint = 0; }

    atomic<std::size_t> position{0};
    std::size_t limit = 0;
    std::size_t checkpoint = 0;  ///< A cache line on, or at `limit`.
  };

  void* at(std::size_t position, std::size_t item_size) noexcept {
    return memory_ + ((position & (slots_ - 1)) * item_size);
  }

  std::size_t slots_ = 0;  ///< Zero or a power of two.
  std::size_t allowed_ = 0;
  std::byte* memory_ = nullptr;
  const item_type& type_;
  end head_;
  end tail_;
};

}  // namespace heddle::detail
