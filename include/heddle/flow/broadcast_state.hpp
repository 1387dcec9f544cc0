#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <heddle/core/wait_queue.hpp>

namespace heddle {

/// What a broadcast does when a receiver is a whole capacity behind.
enum class when_slow : std::uint8_t {
  wait,         ///< Sends wait for it, so nothing is missed.
  drop_oldest,  ///< It misses the oldest message, and is told so.
};

namespace detail {

using shared_message = std::shared_ptr<const void>;

/// A send or a receive, as a broadcast sees it.
class broadcast_waiter : public waiter {
 public:
  /// A send's: moves its value into the message, once that is sure to be sent.
  virtual shared_message seal() noexcept { return {}; }

  std::uint64_t* position = nullptr;  ///< A receiver's: the number of its next message. Null in a send.
  std::uint64_t missed = 0;
  shared_message message;  ///< What was received; or what a send pushed out, to be destroyed outside the lock.
  bool is_done = false;

 protected:
  broadcast_waiter() = default;
  broadcast_waiter(const broadcast_waiter&) = default;
  ~broadcast_waiter() = default;
};

/// What a broadcast and its receivers share. The waiters' lock guards all of it, and the receivers' positions.
/// A message is kept from when it is sent until every receiver has had it, or it is pushed out.
class broadcast_state : pinned {
 public:
  broadcast_state(std::size_t capacity, when_slow policy, label name);

  /// True if it has ended. With `may_wait` it is otherwise queued.
  bool send(broadcast_waiter& self, bool may_wait) noexcept;
  bool receive(broadcast_waiter& self, bool may_wait) noexcept;

  /// Returns the new receiver's position.
  std::uint64_t subscribe() noexcept;
  void unsubscribe(std::uint64_t& position) noexcept;
  void close() noexcept;
  [[nodiscard]] std::size_t receivers() noexcept;

 private:
  struct slot {
    shared_message message;
    std::size_t unread = 0;
  };

  [[nodiscard]] bool is_full() const noexcept { return end_ - oldest_ == slots_.size(); }
  void publish(wait_queue::access& waiters, broadcast_waiter& sender) noexcept;
  bool try_read(broadcast_waiter& receiver) noexcept;
  shared_message read(std::uint64_t& position) noexcept;
  void admit_senders(wait_queue::access& waiters) noexcept;

  std::vector<slot> slots_;
  std::uint64_t oldest_ = 0;
  std::uint64_t end_ = 0;
  std::size_t receivers_ = 0;
  when_slow policy_;
  bool is_closed_ = false;
  bool may_have_senders_ = false;  ///< Spares most reads a search among the waiting receivers.
  wait_queue waiters_;
};

}  // namespace detail
}  // namespace heddle
