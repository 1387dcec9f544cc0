#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>

#include <heddle/core/biased_lock.hpp>

namespace heddle::detail {

/// A first-in, first-out queue that one *writer* fills and any thread takes from. A writer that has it to itself needs
/// no atomic operation at either end.
///
/// 1. Only the writer stores `pushed_`, fills slots or changes the ring, and the last only under `lock_`.
/// 2. Takers hold `lock_`, and store `popped_` once they have copied their items out.
/// 3. A push is not fenced. A writer that goes on to read whether anybody sleeps must `publish` first, unless it
///    `is_favoured` and has read that nobody does. A sleeper announces itself, and then calls `catch_up` before it
///    looks. So either it sees the item, or the writer sees it.
template <class Item>
class open_queue : pinned {
 public:
  static constexpr std::size_t usual_capacity = is_model_checked ? 2 : 64;

  /// Makes room for `count` pushes. Throws `std::bad_alloc`, and then nothing has changed.
  [[gnu::always_inline]] void reserve(std::size_t count) {
    if (!has_room(count)) [[unlikely]] {
      make_room(count);
    }
  }
  [[nodiscard]] bool has_room(std::size_t count) const noexcept { return pushed_.load(relaxed) + count <= room_until_; }

  [[gnu::always_inline]] void push(const Item& item) noexcept {
    const std::size_t position = pushed_.load(relaxed);
    slots_[position & mask_] = item;
    pushed_.store(position + 1, release);
  }

  /// For a writer whose takers are other threads: its next atomic operation would wait for a slot that they read last.
  void fetch_coming_slot() noexcept {
    prefetch_to_write(&slots_[(pushed_.load(relaxed) + (256 / sizeof(Item))) & mask_]);
  }

  [[nodiscard]] bool is_favoured(const lock_user* self = this_lock_user) const noexcept {
    return lock_.is_favourite(self);
  }
  void publish() noexcept { pushed_.store(pushed_.load(relaxed), seq_cst); }
  void catch_up(const lock_user* self = this_lock_user) noexcept { lock_.end_favour(self); }

  /// Gives back the memory that a backlog took, if that is gone. For the writer.
  void shrink() noexcept {
    if (mask_ < 16 * usual_capacity || !empty()) return;
    std::unique_ptr<Item[]> unused;  // NOLINT(modernize-avoid-c-arrays)
    const std::scoped_lock held{lock_};
    unused = std::move(slots_);
    mask_ = room_until_ = 0;
  }

  /// Takes the oldest item. False if there is none.
  [[gnu::always_inline]] bool pop(Item& taken, lock_user* self = this_lock_user) noexcept {
    const biased_lock::brief held{lock_, biased_lock::contention::spin, self};
    const std::size_t position = popped_.load(relaxed);
    if (position == pushed_.load(acquire)) return false;
    taken = slots_[position & mask_];
    popped_.store(position + 1, release);
    return true;
  }

  /// For the writer: what `visit` says of the newest item, which nobody can take meanwhile. False if there is none.
  [[gnu::always_inline]] bool with_newest(auto visit) noexcept {
    const biased_lock::brief held{lock_};
    const std::size_t end = pushed_.load(relaxed);
    return popped_.load(relaxed) != end && visit(slots_[(end - 1) & mask_]);
  }

  /// Takes the oldest items: one of `shares` equal parts, or as many as fit. Empty only if the queue was.
  std::span<Item> take(std::span<Item> into, std::size_t shares, lock_user* self = this_lock_user) noexcept {
    if (empty()) return {};
    const biased_lock::brief held{lock_, biased_lock::contention::spin, self};
    const std::size_t position = popped_.load(relaxed);
    const std::size_t count = std::min((pushed_.load(acquire) - position + shares - 1) / shares, into.size());
    for (std::size_t i = 0; i < count; ++i) into[i] = slots_[(position + i) & mask_];
    popped_.store(position + count, release);
    return into.first(count);
  }

  [[nodiscard]] bool empty() const noexcept { return popped_.load(seq_cst) >= pushed_.load(seq_cst); }

 private:
  [[gnu::noinline]] void make_room(std::size_t count) {
    const std::size_t popped = popped_.load(acquire);
    const std::size_t pushed = pushed_.load(relaxed);
    if (const std::size_t needed = pushed - popped + count; !slots_ || needed > mask_ + 1) {
      const std::size_t mask = std::max(std::bit_ceil(needed), usual_capacity) - 1;
      auto grown = std::make_unique_for_overwrite<Item[]>(mask + 1);  // NOLINT(modernize-avoid-c-arrays)
      for (std::size_t at = popped; at != pushed; ++at) grown[at & mask] = slots_[at & mask_];
      const std::scoped_lock held{lock_};
      slots_.swap(grown);
      mask_ = mask;
    }
    room_until_ = popped + mask_ + 1;
  }

  alignas(64) atomic<std::size_t> pushed_{0};
  std::size_t room_until_ = 0;
  std::unique_ptr<Item[]> slots_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t mask_ = 0;

  alignas(64) atomic<std::size_t> popped_{0};
  biased_lock lock_;
};

}  // namespace heddle::detail
