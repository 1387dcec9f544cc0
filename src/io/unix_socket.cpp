#include <heddle/io/unix_socket.hpp>

#include <array>

#include "core/platform.hpp"
#include "io/failure.hpp"
#include "io/socket_setup.hpp"

namespace heddle {

task<unix_stream> unix_stream::connect(std::string_view path) {
  return detail::as_stream<unix_stream>(detail::open_connection(socket_address::unix_path(path)));
}

std::pair<unix_stream, unix_stream> unix_stream::pair() {
  detail::refuse_if_simulated("a Unix socket");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw detail::io_failure(errno, "create", "a pair of Unix sockets");
  }
  detail::unique_descriptor first{ends[0]};
  detail::unique_descriptor second{ends[1]};
  const sockaddr family_alone{AF_UNIX, {}};
  const socket_address unnamed{&family_alone, sizeof family_alone.sa_family};
  return {unix_stream{detail::socket_state::create(std::move(first), unnamed)},
          unix_stream{detail::socket_state::create(std::move(second), unnamed)}};
}

unix_listener unix_listener::bind(std::string_view path, int backlog) {
  return unix_listener{detail::open_bound_socket(SOCK_STREAM, socket_address::unix_path(path), {}, backlog)};
}

task<unix_stream> unix_listener::accept() { return detail::as_stream<unix_stream>(detail::accept_connection(state())); }

}  // namespace heddle
