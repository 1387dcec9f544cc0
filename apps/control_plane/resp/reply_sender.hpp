#pragma once

#include <cstddef>
#include <deque>
#include <heddle/heddle.hpp>
#include <string>

#include "resp/reply_writer.hpp"

namespace control_plane::resp {

/// The writing half of a connection. It is a task of its own so that requests are still read while a write waits:
/// many clients send a whole pipeline before they read anything. Used from one loop only.
class reply_sender {
 public:
  /// With this much unread by the client, its requests wait.
  static constexpr std::size_t max_unsent_bytes = std::size_t{16} << 20;

  reply_sender(heddle::tcp_stream& stream, heddle::time_span stall_timeout)
      : stream_{stream}, stall_timeout_{stall_timeout} {}

  /// Writes on demand, until it is cancelled or a write fails.
  heddle::task<> run();

  [[nodiscard]] reply_writer& replies() { return replies_; }

  /// Has the replies so far written, without waiting for that.
  void send() { wanted_.set(); }

  /// Sends, and ends when the kernel has taken everything.
  heddle::task<> flush() { return send_down_to(0); }

  /// Whether to await `make_room()` before adding more.
  [[nodiscard]] bool crowded() const { return replies_.size() >= batch_bytes; }

  /// For the task that reads the stream. A client that is over the limit and reads nothing for the stall timeout may
  /// be stuck sending, and would wait for ever. Its further input is then dropped, so that it gets to its replies.
  heddle::task<> make_room();
  [[nodiscard]] bool dropped_input() const { return dropped_input_; }

  /// For the task that reads the stream, once it takes no more requests. Delivers the rest and ends the stream.
  heddle::task<> finish();

 private:
  static constexpr std::size_t batch_bytes = std::size_t{64} << 10;

  [[nodiscard]] std::size_t unsent() const { return replies_.size() + backlog_bytes_ + in_flight_.size(); }
  heddle::task<> send_down_to(std::size_t unsent_bytes);
  heddle::task<> unblock_client(bool at_once);
  heddle::task<> drop_input();

  heddle::tcp_stream& stream_;
  heddle::time_span stall_timeout_;
  reply_writer replies_;
  /// Between `replies_` and `in_flight_`. One growing string would hold the loop each time it was copied.
  std::deque<std::string> backlog_;
  std::size_t backlog_bytes_ = 0;
  std::string in_flight_;
  heddle::event wanted_;
  heddle::event written_;
  bool dropped_input_ = false;
};

}  // namespace control_plane::resp
