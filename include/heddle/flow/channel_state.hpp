#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include <heddle/core/wait_queue.hpp>

namespace heddle::detail {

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
  void (*move_to)(void* place, void* source) noexcept;
  void (*destroy)(void* item) noexcept;
};

/// A queue of items whose memory doubles as it fills, so that a large capacity costs nothing until it is used.
class item_ring : pinned {
 public:
  explicit item_ring(const item_type& type) noexcept : type_{type} {}
  ~item_ring();

  [[nodiscard]] const item_type& type() const noexcept { return type_; }
  [[nodiscard]] std::size_t size() const noexcept { return tail_ - head_; }
  [[nodiscard]] std::size_t slots() const noexcept { return slots_; }

  /// The place of a new last item, or of the first, which the caller then constructs or destroys.
  void* push(std::size_t item_size) noexcept { return at(tail_++, item_size); }
  void* pop(std::size_t item_size) noexcept { return at(head_++, item_size); }

  /// Throws `std::bad_alloc`, and then nothing has changed.
  void reserve(std::size_t count);
  void swap(item_ring& other) noexcept;

 private:
  void* at(std::size_t position, std::size_t item_size) noexcept {
    return memory_ + ((position & (slots_ - 1)) * item_size);
  }

  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  std::size_t slots_ = 0;  ///< Zero or a power of two.
  std::byte* memory_ = nullptr;
  const item_type& type_;
};

enum class channel_side : std::uint8_t { sending, receiving };

/// A send or a receive, as the channel sees it.
class channel_waiter : public waiter {
 public:
  explicit channel_waiter(channel_side side) noexcept : side{side} {}

  void* item = nullptr;  ///< What to move from, or where to construct.
  channel_side side;
  bool is_done = false;  ///< The item has changed hands.

 protected:
  channel_waiter(const channel_waiter&) = default;
  ~channel_waiter() = default;
};

/// What a channel's ends share. The waiters' lock guards all of it.
///
/// 1. An item changes hands only under the lock, and only to or from a waiter that has been claimed. So an operation
///    that is withdrawn has not touched an item, and one that has cannot be withdrawn.
/// 2. Receivers wait only while the ring is empty and no sender waits; senders only while it is full and no receiver
///    does. So but for those being withdrawn, the waiters are all of one side.
class alignas(64) channel_state : pinned {
 public:
  /// Throws `std::invalid_argument` for a capacity that was negative.
  channel_state(const item_type& type, std::size_t capacity, label name);

  /// The usual case, in which nobody waits. False, with nothing changed, in any other.
  template <class Item>
  [[gnu::always_inline]] bool send_quickly(Item& item) noexcept {
    return waiters_.try_while_empty([&] {
      if (ring_.size() >= ready_room_) return false;
      ::new (ring_.push(sizeof(Item))) Item(std::move(item));
      return true;
    });
  }

  template <class Item>
  [[gnu::always_inline]] bool receive_quickly(Item* place) noexcept {
    return waiters_.try_while_empty([&] {
      if (ring_.size() == 0) return false;
      auto* const first = static_cast<Item*>(ring_.pop(sizeof(Item)));
      ::new (static_cast<void*>(place)) Item(std::move(*first));
      first->~Item();
      return true;
    });
  }

  /// True if it has ended. With `may_wait` it is otherwise queued.
  bool send(channel_waiter& self, void* item, bool may_wait);
  bool receive(channel_waiter& self, void* place, bool may_wait) noexcept;

  /// Moves items from `next` on into the ring, while they fit and nobody waits. Returns where it stopped.
  template <class Item, class Iterator>
  Iterator fill(Iterator next, Iterator end) noexcept {
    const wait_queue::access waiters{waiters_};
    if (waiters.has_waiters()) return next;
    for (; next != end && ring_.size() < ready_room_; ++next) ::new (ring_.push(sizeof(Item))) Item(std::move(*next));
    return next;
  }

  /// Passes each of up to `limit` items from the ring to `take`, under one hold of the lock.
  template <class Item>
  void drain(std::size_t limit, auto take) noexcept {
    wait_queue::access waiters{waiters_};
    for (; limit != 0 && ring_.size() != 0; --limit) {
      auto* const first = static_cast<Item*>(ring_.pop(sizeof(Item)));
      take(*first);
      first->~Item();
    }
    if (waiters.has_waiters()) admit_senders(waiters);
  }

  void close() noexcept;
  void set_capacity(std::size_t capacity);
  [[nodiscard]] bool is_closed() noexcept;
  [[nodiscard]] std::size_t size() noexcept;
  [[nodiscard]] std::size_t capacity() noexcept;

  void add_end(channel_side side) noexcept;
  /// May destroy the state.
  void drop_end(channel_side side) noexcept;

 private:
  void admit_senders(wait_queue::access& waiters) noexcept;
  void close(wait_queue::access& waiters) noexcept;
  void note_room() noexcept;

  std::size_t capacity_;
  std::size_t senders_ = 1;
  std::size_t receivers_ = 1;
  bool is_closed_ = false;
  std::size_t ready_room_ = 0;  ///< How many items fit with no further check.
  item_ring ring_;
  wait_queue waiters_;
};

/// What both ends of a channel can do. Any thread. An end that was moved from throws `std::logic_error`.
class channel_end {
 public:
  /// Refuses further sends, those that are waiting too. What was sent can still be received.
  void close() const { state().close(); }
  [[nodiscard]] bool is_closed() const { return state().is_closed(); }

  /// How many items have been sent and not yet received.
  [[nodiscard]] std::size_t size() const { return state().size(); }
  [[nodiscard]] std::size_t capacity() const { return state().capacity(); }
  /// Raising it admits waiting senders. Lowering it drops nothing.
  void set_capacity(std::size_t capacity) const { state().set_capacity(capacity); }

  /// False for an end that is default-constructed, reset or moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }
  /// Gives up this end, as destroying it would.
  void reset() noexcept {
    if (state_ != nullptr) std::exchange(state_, nullptr)->drop_end(side_);
  }

 protected:
  channel_end(channel_state* counted, channel_side side) noexcept : state_{counted}, side_{side} {}
  channel_end(const channel_end& other) noexcept : state_{other.state_}, side_{other.side_} {
    if (state_ != nullptr) state_->add_end(side_);
  }
  channel_end(channel_end&& other) noexcept : state_{std::exchange(other.state_, nullptr)}, side_{other.side_} {}
  channel_end& operator=(const channel_end& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment): a copy.
    return *this = channel_end{other};
  }
  channel_end& operator=(channel_end&& other) noexcept {
    const channel_end old{std::exchange(state_, std::exchange(other.state_, nullptr)), side_};
    return *this;
  }
  ~channel_end() { reset(); }

  [[nodiscard]] channel_state& state() const {
    if (state_ == nullptr) [[unlikely]] {
      throw_misuse("this channel end is empty: it was moved from or reset, or did not come from channel()");
    }
    return *state_;
  }

 private:
  channel_state* state_;
  channel_side side_;
};

}  // namespace heddle::detail
