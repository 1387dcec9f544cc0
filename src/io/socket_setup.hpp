#pragma once

#include <sys/socket.h>

#include <initializer_list>
#include <optional>

#include <heddle/core/task.hpp>
#include <heddle/io/socket_address.hpp>

#include "driver/socket_calls.hpp"
#include "io/socket_state.hpp"

namespace heddle::detail {

/// Room for an address that the kernel fills in.
struct address_buffer {
  sockaddr* data() noexcept { return reinterpret_cast<sockaddr*>(&storage); }
  int read_local(int socket) noexcept { return socket_calls::current().local_name(socket, data(), &size); }
  [[nodiscard]] socket_address address() noexcept { return {data(), size}; }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

struct socket_option {
  int level;
  int name;
  int value;
};

/// Opens a socket of `type` and binds it. A stream socket then listens, with `backlog`.
socket_pin open_bound_socket(int type, const socket_address& address, std::initializer_list<socket_option> options = {},
                             int backlog = 0);

/// Opens a stream socket and connects it.
task<socket_pin> open_connection(socket_address address);

/// The next connection of a listener; see `tcp_listener::accept`.
task<socket_pin> accept_connection(socket_state& listener);

/// Gives the connection its public type.
template <class Stream>
task<Stream> as_stream(task<socket_pin> connection) {
  co_return Stream{co_await std::move(connection)};
}

}  // namespace heddle::detail
