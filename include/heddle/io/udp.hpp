#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <heddle/core/task.hpp>
#include <heddle/io/bytes.hpp>
#include <heddle/io/socket_handle.hpp>

namespace heddle {

struct datagram {
  std::size_t size = 0;  ///< 0 is an empty datagram, not an end.
  socket_address sender;
};

/// A UDP socket. It takes one receiver and one sender at a time. A cancelled operation has taken or sent nothing.
class udp_socket : public socket_handle {
 public:
  udp_socket() noexcept = default;

  /// Takes the same addresses as `tcp_listener::bind`. A client binds to ":0".
  static udp_socket bind(std::string_view host_and_port);
  static udp_socket bind(const socket_address& address);

  [[nodiscard]] std::uint16_t port() const { return local_address().port(); }

  /// Waits for the next datagram. One that is larger than `buffer` fills it, loses the rest and is reported as
  /// `std::errc::message_size`; 65,536 bytes hold any.
  task<datagram> receive_from(mutable_bytes buffer);
  task<> send_to(const_bytes data, const socket_address& receiver);

  /// Fixes the peer: `send` goes to it, and nothing is received from anyone else.
  void connect(const socket_address& peer);
  task<> send(const_bytes data) { return send_to(data, {}); }

 private:
  using socket_handle::socket_handle;
};

}  // namespace heddle
