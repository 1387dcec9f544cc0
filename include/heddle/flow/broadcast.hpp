#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <heddle/flow/broadcast_state.hpp>
#include <heddle/flow/outgoing.hpp>

namespace heddle {

/// One message of a `broadcast`. All receivers share the value.
template <class T>
struct delivery {
  const T& operator*() const noexcept { return *value; }
  const T* operator->() const noexcept { return value.get(); }

  std::shared_ptr<const T> value;
  std::uint64_t missed = 0;  ///< How many messages were dropped for this receiver since the one before.
};

/// Sends each message to every receiver that has subscribed, in one order for all. Destroying it closes it; receivers
/// may outlive it. Any thread may call any member.
template <class T>
class broadcast : detail::pinned {
 public:
  template <class Value>
  class [[nodiscard("nothing is sent until this is awaited")]] send_operation final : public detail::broadcast_waiter {
   public:
    send_operation(detail::broadcast_state& state, Value&& value) : state_{state}, value_{std::forward<Value>(value)} {}

    bool start(bool may_wait = true) {
      value_.require_unspent();
      envelope_ = std::make_shared<std::optional<detail::parcel<T>>>();
      return state_.send(*this, may_wait);
    }
    [[nodiscard("false means that the broadcast is closed")]] bool result() noexcept {
      return value_.note_outcome(is_done);
    }

   private:
    detail::shared_message seal() noexcept override {
      const T* const value = std::addressof(detail::unwrap<T>(envelope_->emplace(std::move(value_.get()))));
      return {std::move(envelope_), value};
    }

    detail::broadcast_state& state_;
    detail::outgoing<T, Value> value_;
    std::shared_ptr<std::optional<detail::parcel<T>>> envelope_;
  };

  class [[nodiscard("nothing is received until this is awaited")]] receive_operation final
      : public detail::broadcast_waiter {
   public:
    receive_operation(detail::broadcast_state& state, std::uint64_t& next) noexcept : state_{state} {
      position = &next;
    }

    bool start(bool may_wait = true) noexcept { return state_.receive(*this, may_wait); }
    std::optional<delivery<T>> result() noexcept {
      if (!is_done) return std::nullopt;
      return delivery<T>{std::static_pointer_cast<const T>(std::move(message)), missed};
    }

   private:
    detail::broadcast_state& state_;
  };

  /// A subscription, which ends when this is destroyed. One that was moved from throws `std::logic_error`.
  class [[nodiscard("the subscription ends when this is destroyed")]] receiver {
   public:
    receiver() noexcept = default;

    /// Waits for the next message. Gives nothing once the broadcast is closed and this has had all that is left.
    /// A cancelled receive has taken nothing.
    receive_operation recv() const {
      if (!seat_) detail::throw_misuse("this receiver is empty: it was moved from, or did not come from subscribe()");
      return {*seat_->state, seat_->position};
    }

    /// Like `recv`, but gives nothing instead of waiting.
    [[nodiscard]] std::optional<delivery<T>> try_recv() const {
      receive_operation attempt = recv();
      attempt.start(false);
      return attempt.result();
    }

   private:
    friend class broadcast;

    struct seat : detail::pinned {
      explicit seat(std::shared_ptr<detail::broadcast_state> shared) noexcept : state{std::move(shared)} {}
      ~seat() { state->unsubscribe(position); }

      std::shared_ptr<detail::broadcast_state> state;
      std::uint64_t position = state->subscribe();
    };

    std::unique_ptr<seat> seat_;
  };

  /// A receiver may fall `capacity` messages behind; that must be at least 1. With a name, waits are counted in
  /// `wait_snapshot`.
  explicit broadcast(std::size_t capacity, when_slow policy = when_slow::wait, label name = {})
      : state_{std::make_shared<detail::broadcast_state>(capacity, policy, name)} {}
  ~broadcast() { close(); }

  /// The receiver gets the messages sent from now on.
  receiver subscribe() const {
    receiver made;
    made.seat_ = std::make_unique<typename receiver::seat>(state_);
    return made;
  }

  /// As `sender::send`. It gives true even if there is no receiver, and waits only under `when_slow::wait`.
  template <std::convertible_to<T> Value = T>
  send_operation<Value> send(Value&& value) const {
    return {*state_, std::forward<Value>(value)};
  }

  template <std::convertible_to<T> Value = T>
  [[nodiscard("the value may not have been sent")]] send_status try_send(Value&& value) const {
    return detail::send_at_once(send(std::forward<Value>(value)));
  }

  /// Refuses further sends, those that are waiting too. What was sent can still be received.
  void close() const noexcept { state_->close(); }
  [[nodiscard]] std::size_t receivers() const noexcept { return state_->receivers(); }

 private:
  std::shared_ptr<detail::broadcast_state> state_;
};

}  // namespace heddle
