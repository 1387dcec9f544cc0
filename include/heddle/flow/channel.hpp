#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <heddle/core/failure.hpp>
#include <heddle/core/optional_from.hpp>
#include <heddle/core/sleep.hpp>
#include <heddle/core/try_first.hpp>
#include <heddle/flow/channel_state.hpp>
#include <heddle/flow/outgoing.hpp>
#include <heddle/flow/when_any.hpp>

namespace heddle {
namespace detail {

/// The long way of a send or a receive.
template <class Transfer>
class channel_wait : public channel_waiter {
 public:
  explicit channel_wait(Transfer& transfer) noexcept : channel_waiter{Transfer::side}, transfer_{transfer} {}

  bool start(bool may_wait = true) noexcept(Transfer::side == channel_side::receiving) {
    channel_state& channel = transfer_.channel;
    do {
      is_done = transfer_.try_now(channel);
    } while (!is_done && may_wait && channel.pause_in_stream(side));
    return is_done || transfer_.try_slowly(*this, may_wait);
  }
  auto result() { return transfer_.result(is_done); }

 private:
  Transfer& transfer_;
};

/// What a send and a receive share. Each has a `deferred_operation` of its own, by which dumps tell them apart.
template <class Derived>
class channel_transfer {
 public:
  using heddle_awaitable = void;

  auto awaiter() noexcept { return quick_awaiter<Derived>{static_cast<Derived&>(*this)}; }

  [[gnu::always_inline]] bool try_in_hurry() noexcept {
    channel_state& known = channel;  // Before any atomic operation, after which it would be loaded again.
    return may_hurry() && static_cast<Derived&>(*this).try_now(known);
  }

  channel_state& channel;

 private:
  friend Derived;
  explicit channel_transfer(channel_state& through) noexcept : channel{through} {}
};

template <class T, class Value>
class [[nodiscard("nothing is sent until this is awaited")]] send_operation final
    : public channel_transfer<send_operation<T, Value>> {
 public:
  static constexpr channel_side side = channel_side::sending;
  struct deferred_operation final : channel_wait<send_operation> {
    using channel_wait<send_operation>::channel_wait;
  };

  send_operation(channel_state& through, Value&& value)
      : channel_transfer<send_operation>{through}, value_{std::forward<Value>(value)} {}

  [[gnu::always_inline]] bool try_now(channel_state& through) noexcept {
    return !value_.is_spent() && through.send_quickly<parcel<T>>(value_.get());
  }
  bool try_slowly(channel_waiter& self, bool may_wait) {
    value_.require_unspent();
    return this->channel.send(self, std::addressof(value_.get()), &outgoing<T, Value>::move_to, may_wait);
  }
  [[nodiscard("false means that the channel is closed")]] bool result(bool is_done) noexcept {
    return value_.note_outcome(is_done);
  }

  template <class Never = void>
  explicit operator bool() const {
    static_assert(never<Never>, "heddle: this tests a send that has not run; write co_await tx.send(value)");
    return false;
  }

 private:
  outgoing<T, Value> value_;
};

/// It holds an item only from when one is received until `result`.
template <class T>
class [[nodiscard("nothing is received until this is awaited")]] receive_operation final
    : public channel_transfer<receive_operation<T>> {
 public:
  static constexpr channel_side side = channel_side::receiving;
  struct deferred_operation final : channel_wait<receive_operation> {
    using channel_wait<receive_operation>::channel_wait;
  };

  explicit receive_operation(channel_state& through) noexcept : channel_transfer<receive_operation>{through} {}
  receive_operation(const receive_operation& unstarted) noexcept : receive_operation{unstarted.channel} {}
  ~receive_operation() {}  // NOLINT(modernize-use-equals-default): the union forbids it.

  [[gnu::always_inline]] bool try_now(channel_state& through) noexcept { return through.receive_quickly(place()); }
  bool try_slowly(channel_waiter& self, bool may_wait) noexcept {
    return this->channel.receive(self, place(), may_wait);
  }

  [[gnu::always_inline]] std::optional<T> result(bool is_done) {
    const destroying_pointer<parcel<T>> moved_from{is_done ? place() : nullptr};
    return optional_from<T>(is_done ? std::addressof(unwrap<T>(received_)) : nullptr);
  }

  template <class Never = void>
  explicit operator bool() const {
    static_assert(never<Never>, "heddle: this tests a receive that has not run; write co_await rx.recv()");
    return false;
  }

 private:
  parcel<T>* place() noexcept { return std::addressof(received_); }

  union {
    parcel<T> received_;
  };
};

void require_batch_size(std::size_t limit);

}  // namespace detail

/// The sending end of a channel. Copies share it, and when the last is gone the channel closes.
template <class T>
class sender : public detail::channel_end {
 public:
  sender() noexcept : sender{nullptr} {}
  explicit sender(detail::channel_state* counted) noexcept : channel_end{counted, detail::channel_side::sending} {}

  /// Waits for room, in order of arrival, and gives true; or false if the channel is closed. An rvalue is moved from
  /// only if it is sent, and so must live until the send has ended. A cancelled send has sent nothing.
  template <std::convertible_to<T> Value = T>
  detail::send_operation<T, Value> send(Value&& value) const {
    return {state(), std::forward<Value>(value)};
  }

  /// Like `send`, but never waits.
  template <std::convertible_to<T> Value = T>
  [[nodiscard("the value may not have been sent")]] send_status try_send(Value&& value) const {
    auto transfer = send(std::forward<Value>(value));
    return transfer.try_now(transfer.channel) ? send_status::sent : detail::send_at_once(operation_of(transfer));
  }

  /// Moves from as many items of the range as can be sent cheaply at once, maybe none. Returns the first that was not.
  template <class Iterator>
  [[nodiscard]] Iterator try_send_some(Iterator first, Iterator end) const {
    if constexpr (std::is_same_v<detail::parcel<T>, T>) return state().template fill<T>(first, end);
    return first;
  }

  /// `send` for a plain thread or a blocking pool.
  template <std::convertible_to<T> Value = T>
  [[nodiscard("false means that the channel is closed")]] bool blocking_send(Value&& value,
                                                                             const block_options& options = {}) const {
    return block_on_waiter(send(std::forward<Value>(value)), options);
  }
};

/// The receiving end of a channel. Copies share it, and each item goes to one of them. When the last is gone the
/// channel closes, and the items in it are destroyed.
template <class T>
class receiver : public detail::channel_end {
 public:
  using value_type = T;

  receiver() noexcept : receiver{nullptr} {}
  explicit receiver(detail::channel_state* counted) noexcept : channel_end{counted, detail::channel_side::receiving} {}

  /// Waits for an item, in order of arrival. Gives nothing once the channel is closed and drained. A cancelled receive
  /// has taken nothing.
  detail::receive_operation<T> recv() const { return detail::receive_operation<T>{state()}; }

  /// Like `recv`, but gives nothing instead of waiting.
  [[nodiscard]] std::optional<T> try_recv() const {
    auto transfer = recv();
    auto attempt = operation_of(transfer);
    attempt.start(false);
    return attempt.result();
  }

  /// `recv` for a plain thread or a blocking pool.
  [[nodiscard]] std::optional<T> blocking_recv(const block_options& options = {}) const {
    return block_on_waiter(recv(), options);
  }

  /// Whether nothing will ever be received again.
  [[nodiscard]] bool is_drained() const { return is_closed() && size() == 0; }

  /// Waits for an item, then up to `linger` for more, until there are `limit`. Empty once the channel is closed and
  /// drained. Cancelled after it has taken an item, it gives what it has. Throws `std::invalid_argument` if `limit`
  /// is zero.
  task<std::vector<T>> recv_batch(std::size_t limit, time_span linger = {}) const {
    detail::require_batch_size(limit);
    return gather(*this, limit, linger);
  }

  /// Appends what can be had without waiting, until `batch` holds `limit` items.
  void try_recv_into(std::vector<T>& batch, std::size_t limit) const {
    while (batch.size() < limit) {
      make_room(batch);
      const std::size_t before = batch.size();
      if constexpr (std::is_same_v<detail::parcel<T>, T>) {
        const std::size_t room = (limit < batch.capacity() ? limit : batch.capacity()) - before;
        state().template drain<T>(room, [&](T& item) { batch.push_back(std::move(item)); });
      }
      if (batch.size() != before) continue;
      std::optional<T> item = try_recv();  // A waiting sender's, or a boxed one.
      if (!item) return;
      batch.push_back(std::move(*item));
    }
  }

 private:
  // Before an item is taken, so that running out of memory loses none.
  static void make_room(std::vector<T>& batch) {
    if (batch.size() == batch.capacity()) batch.reserve((2 * batch.size()) + 1);
  }

  static task<> fill(const receiver& self, std::vector<T>& batch, std::size_t limit) {
    while (batch.size() < limit) {
      make_room(batch);
      std::optional<T> item = co_await self.recv();
      if (!item) break;
      batch.push_back(std::move(*item));
      self.try_recv_into(batch, limit);
    }
  }

  static task<std::vector<T>> gather(receiver self, std::size_t limit, time_span linger) {
    std::vector<T> batch;
    try {
      co_await fill(self, batch, 1);
      self.try_recv_into(batch, limit);
      if (!batch.empty() && batch.size() < limit && linger.get() > clock::duration::zero()) {
        co_await when_any(fill(self, batch, limit), sleep_for(linger));
      }
    } catch (const cancelled&) {
      if (batch.empty()) throw;
    } catch (...) {
      if (batch.empty()) throw;
      // Only a boxed item can have been lost. For any other, memory ran out before it was taken.
      if constexpr (!std::is_same_v<detail::parcel<T>, T>) report_error(std::current_exception());
    }
    co_return batch;
  }
};

template <class T>
struct channel_ends {
  sender<T> tx;
  receiver<T> rx;
};

/// Makes a queue of at most `capacity` items between any tasks and threads. With capacity zero, a send waits until a
/// receiver takes its item. With a name, its waits are counted in `wait_snapshot`.
template <class T>
[[nodiscard]] channel_ends<T> channel(std::size_t capacity, label name = {}) {
  static_assert(std::is_object_v<T> && !std::is_const_v<T>, "heddle: a channel carries values that are not const");
  auto* const state = new detail::channel_state{detail::item_type::of<detail::parcel<T>>(), capacity, name};
  return {sender<T>{state}, receiver<T>{state}};
}

}  // namespace heddle
