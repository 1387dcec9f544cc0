#include <heddle/io/socket_handle.hpp>

#include <sys/socket.h>

#include <stdexcept>

#include "io/socket_setup.hpp"
#include "io/socket_state.hpp"

namespace heddle {

detail::socket_state& socket_handle::state() const {
  if (state_.get() == nullptr) [[unlikely]] {
    throw std::logic_error{"this socket object is empty: it was moved from, or never connected or bound"};
  }
  return *state_.get();
}

void socket_handle::close() noexcept {
  if (state_.get() != nullptr) state_.get()->close();
}

bool socket_handle::is_open() const noexcept { return native_handle() >= 0; }

int socket_handle::native_handle() const noexcept { return state_.get() != nullptr ? state_.get()->number() : -1; }

socket_address socket_handle::local_address() const {
  detail::address_buffer name;
  state().control("get the local address for", [&](int socket) { return name.read_local(socket); });
  return name.address();
}

void socket_handle::set_option(int level, int name, int value) {
  state().control("set an option for",
                  [&](int socket) { return detail::socket_calls::current().set_option(socket, level, name, value); });
}

int socket_handle::option(int level, int name) const {
  int value = 0;
  state().control("get an option for",
                  [&](int socket) { return detail::socket_calls::current().get_option(socket, level, name, value); });
  return value;
}

void socket_handle::set_receive_buffer_size(int bytes) { set_option(SOL_SOCKET, SO_RCVBUF, bytes); }

void socket_handle::set_send_buffer_size(int bytes) { set_option(SOL_SOCKET, SO_SNDBUF, bytes); }

}  // namespace heddle
