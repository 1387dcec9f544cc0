#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include <heddle/core/wait_queue.hpp>
#include <heddle/flow/item_ring.hpp>

namespace heddle::detail {

enum class channel_side : std::uint8_t { sending, receiving };
constexpr std::size_t index_of(channel_side side) noexcept { return static_cast<std::size_t>(side); }

/// A send or a receive, as the channel sees it.
class channel_waiter : public waiter {
 public:
  explicit channel_waiter(channel_side side) noexcept : side{side} {}

  channel_side side;
  bool is_done = false;  ///< The item has changed hands.
  void* item;            ///< What to move from, or where to construct. Set on arrival.
  item_mover move_to;    ///< A sender's, since what it moves from may be of another type. Set on arrival.

 protected:
  channel_waiter(const channel_waiter& unstarted) noexcept : waiter{unstarted}, side{unstarted.side} {}
  ~channel_waiter() = default;
};

/// What a channel's ends share.
///
/// 1. A quick send holds `send_lock_`, and a quick receive the waiters' lock, so the two sides never wait for each
///    other. All else holds both, as an `exclusive`, which lets quick sends go on only if nobody waits.
/// 2. An item changes hands only under those locks, and only to or from a waiter that has been claimed. So an operation
///    that is withdrawn has not touched an item, and one that has cannot be withdrawn.
/// 3. Receivers wait only while the ring is empty and no sender waits; senders only while it is full and no receiver
///    does. So but for those being withdrawn, the waiters are all of one side.
class channel_state : pinned {
 public:
  /// Throws `std::invalid_argument` for a capacity that was negative.
  channel_state(const item_type& type, std::size_t capacity, label name);

  /// The usual case, in which nobody waits. False, with nothing changed, in any other.
  template <class Item>
  [[gnu::always_inline]] bool send_quickly(auto& item) noexcept {
    const biased_lock::brief held{send_lock_, biased_lock::contention::take_turns};
    return ring_.try_push<Item>(item);
  }

  template <class Item>
  [[gnu::always_inline]] bool receive_quickly(Item* place) noexcept {
    return waiters_.try_while_empty([&]() __attribute__((always_inline)) {
      return ring_.try_pop<Item>([place](Item& first) { ::new (static_cast<void*>(place)) Item(std::move(first)); });
    });
  }

  /// For a side that is about to wait. If items have been streaming to or from another thread, it stands back instead
  /// and returns true: a moment later there will be a run of items, or of room, and neither side need sleep.
  bool pause_in_stream(channel_side side) noexcept;

  /// True if it has ended. With `may_wait` it is otherwise queued.
  bool send(channel_waiter& self, void* item, item_mover move_to, bool may_wait);
  bool receive(channel_waiter& self, void* place, bool may_wait) noexcept;

  /// Moves items from `next` on into the ring, while they fit and nobody waits. Returns where it stopped.
  template <class Item, class Iterator>
  Iterator fill(Iterator next, Iterator end) noexcept {
    const biased_lock::brief held{send_lock_};
    while (next != end && ring_.try_push<Item>(*next)) ++next;
    return next;
  }

  /// Passes each of up to `limit` items from the ring to `take`.
  template <class Item>
  void drain(std::size_t limit, auto take) noexcept {
    const auto take_all = [&] {
      while (limit != 0 && ring_.try_pop<Item>(take)) --limit;
      return true;
    };
    if (waiters_.try_while_empty(take_all)) return;
    exclusive waiters{*this};
    take_all();
    admit_senders(waiters);
  }

  void close() noexcept;
  void set_capacity(std::size_t capacity);
  [[nodiscard]] bool is_closed() noexcept;
  [[nodiscard]] std::size_t size() noexcept;
  [[nodiscard]] std::size_t capacity() noexcept;

  /// Takes no lock, since moving an item may copy an end. Nor does `drop_end`, but for a side's last.
  void add_end(channel_side side) noexcept { ends_[index_of(side)].fetch_add(1, std::memory_order_relaxed); }
  /// May destroy the state.
  void drop_end(channel_side side) noexcept;

 private:
  class exclusive : public wait_queue::access {
   public:
    explicit exclusive(channel_state& channel) noexcept;
    ~exclusive();

   private:
    channel_state& channel_;
  };

  void admit_senders(exclusive& waiters) noexcept;
  void close(exclusive& waiters) noexcept;
  /// How many items fit without more memory.
  [[nodiscard]] std::size_t room() const noexcept;

  item_ring ring_;

  alignas(64) biased_lock send_lock_;
  std::array<std::atomic<std::uint32_t>, 2> spent_on_pauses_{};  ///< By side: how many of the items that have passed.
  std::size_t capacity_;
  std::array<std::atomic<std::size_t>, 2> ends_{1, 1};
  bool is_closed_ = false;
  bool is_one_side_gone_ = false;

  alignas(64) wait_queue waiters_;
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
