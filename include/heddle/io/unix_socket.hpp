#pragma once

#include <string_view>
#include <utility>

#include <heddle/core/task.hpp>
#include <heddle/io/stream_socket.hpp>

namespace heddle {

/// A connection over a Unix socket. A path that starts with '@' names one in the abstract namespace.
class unix_stream : public stream_socket {
 public:
  using stream_socket::stream_socket;

  /// Waits while the listener's backlog is full.
  static task<unix_stream> connect(std::string_view path);

  /// Two streams that are connected to each other.
  static std::pair<unix_stream, unix_stream> pair();
};

class unix_listener : public socket_handle {
 public:
  using stream_type = unix_stream;

  unix_listener() noexcept = default;

  /// Creates the socket's file, which must not exist. Closing the listener removes it.
  static unix_listener bind(std::string_view path, int backlog = 65535);

  /// As `tcp_listener::accept`.
  task<unix_stream> accept();

 private:
  using socket_handle::socket_handle;
};

}  // namespace heddle
