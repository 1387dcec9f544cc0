#pragma once

#include <cstddef>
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

  [[nodiscard]] reply_writer& replies() { return replies_; }

  /// Has the replies so far written, without waiting for that.
  void send() { wanted_.set(); }

  /// Whether to await `make_room()` before adding more.
  [[nodiscard]] bool crowded() const { return replies_.size() >= batch_bytes; }
  heddle::task<> make_room();

  /// Sends, and ends when the kernel has taken everything.
  heddle::task<> flush() { return send_down_to(0); }

  /// Writes on demand, until it is cancelled or a write fails.
  heddle::task<> run(heddle::tcp_stream& stream);

 private:
  static constexpr std::size_t batch_bytes = std::size_t{64} << 10;

  heddle::task<> send_down_to(std::size_t unsent_bytes);

  reply_writer replies_;
  std::string in_flight_;
  heddle::event wanted_;
  heddle::event written_;
};

}  // namespace control_plane::resp
