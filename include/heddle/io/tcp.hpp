#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <heddle/core/clock.hpp>
#include <heddle/core/task.hpp>
#include <heddle/io/socket_address.hpp>
#include <heddle/io/stream_socket.hpp>

namespace heddle {

/// A TCP connection. TCP_NODELAY starts on.
class tcp_stream : public stream_socket {
 public:
  using stream_socket::stream_socket;

  /// Connects to "host:port", trying every address of the host: each gets a quarter of a second's lead over the next.
  /// Cancellation leaves no descriptor behind.
  static task<tcp_stream> connect(std::string_view host_and_port);
  static task<tcp_stream> connect(std::vector<socket_address> addresses);
  static task<tcp_stream> connect(const socket_address& address);

  void set_no_delay(bool on);
  /// Probes the peer after this much silence, so that a dead one is noticed. Zero turns it off.
  void set_keep_alive(time_span idle);
};

struct listen_options {
  int backlog = 65535;      ///< Connections that may wait to be accepted; the kernel caps it at net.core.somaxconn.
  bool reuse_port = false;  ///< Lets several listeners share the port, with the kernel spreading connections.
};

class tcp_listener : public socket_handle {
 public:
  using stream_type = tcp_stream;

  tcp_listener() noexcept = default;

  /// Listens on "127.0.0.1:80", "[::1]:80" or "localhost:80", or with ":80" on every IPv4 and IPv6 address. Port 0
  /// picks a free one. A name is looked up on the calling thread, and its IPv4 address is preferred.
  static tcp_listener bind(std::string_view host_and_port, const listen_options& options = {});
  static tcp_listener bind(const socket_address& address, const listen_options& options = {});

  [[nodiscard]] std::uint16_t port() const { return local_address().port(); }

  /// The next connection, for one task at a time. If descriptors or memory run out it tells `on_error` once and keeps
  /// trying, with pauses. A cancelled accept has taken nothing.
  task<tcp_stream> accept();

 private:
  using socket_handle::socket_handle;
};

}  // namespace heddle
