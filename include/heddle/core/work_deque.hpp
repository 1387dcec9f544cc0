#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <heddle/core/atomic.hpp>
#include <heddle/core/compiler.hpp>
#include <heddle/core/solitude.hpp>

namespace heddle::detail {

/// A growing deque of pointers that one thread owns and any may steal from (Chase and Lev's algorithm).
///
/// 1. Only the owner calls `reserve`, `push` and `pop`, and only it writes `bottom_`, the slots and `ring_`.
/// 2. `top_` only rises, by compare-and-swap. Whoever raises it past an index has the item that it read there before.
/// 3. `pop` lowers `bottom_` and then reads `top_`; a thief reads them the other way round. All four are sequentially
///    consistent, so they cannot both take an item, except the last, for which they race on `top_`.
///    While nobody steals, `solitude` stands in for the ordering of `pop`'s store.
/// 4. An outgrown ring is kept until the deque dies, since a thief may still be reading it.
template <class Item>
class work_deque : pinned {
  struct always {
    bool operator()() const noexcept { return true; }
  };

 public:
  /// `capacity` is a power of two.
  explicit work_deque(std::size_t capacity = 64) { install(std::make_unique<ring>(capacity)); }

  [[nodiscard]] bool has_room(std::size_t count) const noexcept {
    return bottom_.load(relaxed) + static_cast<index>(count) <= room_until_;
  }

  /// Makes `has_room(count)` true. Throws `std::bad_alloc`.
  [[gnu::noinline]] void reserve(std::size_t count) {
    const index top = top_.load(acquire);  // Thieves are done with the slots below this.
    const index bottom = bottom_.load(relaxed);
    const auto needed = static_cast<std::size_t>(bottom - top) + count;
    if (needed > mask_ + 1) {
      std::size_t capacity = 2 * (mask_ + 1);
      while (capacity < needed) capacity *= 2;
      auto grown = std::make_unique<ring>(capacity);
      for (index at = top; at < bottom; ++at) grown->at(at).store(slot(at).load(relaxed), relaxed);
      install(std::move(grown));
    }
    room_until_ = top + static_cast<index>(mask_ + 1);
  }

  /// Pushes `item_at(0)` to `item_at(count - 1)`, for which there is room.
  template <class ItemAt>
  void push(std::size_t count, ItemAt item_at) noexcept {
    const index bottom = bottom_.load(relaxed);
    for (std::size_t i = 0; i < count; ++i) slot(bottom + static_cast<index>(i)).store(item_at(i), relaxed);
    bottom_.store(bottom + static_cast<index>(count), release);
  }

  /// For an owner that goes on to look for sleeping thieves: makes the pushes so far sequentially consistent.
  void publish() noexcept { bottom_.store(bottom_.load(relaxed), seq_cst); }

  /// Takes back the newest item. False if there is none.
  [[gnu::always_inline]] bool take_back() noexcept {
    const index last = bottom_.load(relaxed) - 1;
    bottom_.store(last, release);
    return (solitude_.is_alone() && top_.load(relaxed) < last) || race_for(last);
  }

  /// The newest item, or null.
  Item* pop() noexcept {
    const index last = bottom_.load(relaxed) - 1;
    return take_back() ? slot(last).load(relaxed) : nullptr;
  }

  /// The oldest item, or null if there is none. It takes nothing that was pushed after `is_wanted` became false.
  template <class Condition = always>
  Item* steal(Condition is_wanted = {}) noexcept {
    for (index top = top_.load(seq_cst);;) {
      if (!solitude_.is_shared()) [[unlikely]] {
        if (bottom_.load(relaxed) <= top) return nullptr;
        solitude_.end();
      }
      if (bottom_.load(seq_cst) <= top || !is_wanted()) return nullptr;
      Item* const oldest = ring_.load(acquire)->at(top).load(relaxed);
      if (top_.compare_exchange_strong(top, top + 1, seq_cst, seq_cst)) return oldest;
    }
  }

  [[nodiscard]] bool empty() const noexcept { return top_.load(seq_cst) >= bottom_.load(seq_cst); }

  /// Changes whenever the oldest item is taken.
  [[nodiscard]] std::int64_t taken_count() const noexcept { return top_.load(relaxed); }

 private:
  using index = std::int64_t;

  struct ring {
    explicit ring(std::size_t capacity) : mask{capacity - 1}, slots{new atomic<Item*>[capacity]} {
      for (std::size_t i = 0; i < capacity; ++i) slots[i].store(nullptr, relaxed);
    }
    atomic<Item*>& at(index position) noexcept { return slots[static_cast<std::size_t>(position) & mask]; }

    std::size_t mask;
    std::unique_ptr<atomic<Item*>[]> slots;  // NOLINT(modernize-avoid-c-arrays)
    std::unique_ptr<ring> outgrown;
  };

  atomic<Item*>& slot(index position) noexcept { return slots_[static_cast<std::size_t>(position) & mask_]; }

  [[gnu::noinline]] bool race_for(index last) noexcept {
    bottom_.store(last, seq_cst);
    index top = top_.load(seq_cst);
    if (top < last) {
      solitude_.note_fence();
      static_cast<void>(top_.load(seq_cst));  // No relaxed load reads an older value than a thief that saw it shared.
      return true;
    }
    const bool is_won = top == last && top_.compare_exchange_strong(top, top + 1, seq_cst, relaxed);
    bottom_.store(last + 1, release);
    return is_won;
  }

  void install(std::unique_ptr<ring> next) noexcept {
    next->outgrown = std::move(rings_);
    rings_ = std::move(next);
    slots_ = rings_->slots.get();
    mask_ = rings_->mask;
    ring_.store(rings_.get(), release);
  }

  // The owner reads `top_` at every pop, so parting it from `bottom_` would save no traffic.
  atomic<index> top_{0};
  atomic<index> bottom_{0};
  atomic<ring*> ring_{nullptr};
  solitude solitude_;
  // The owner's.
  index room_until_ = 0;
  atomic<Item*>* slots_ = nullptr;
  std::size_t mask_ = 0;
  std::unique_ptr<ring> rings_;
};

}  // namespace heddle::detail
