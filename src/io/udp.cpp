#include <heddle/io/udp.hpp>

#include <sys/uio.h>

#include <string>

#include "io/failure.hpp"
#include "io/host_and_port.hpp"
#include "io/socket_setup.hpp"

namespace heddle {
namespace detail {
namespace {

/// Sends or receives one datagram, and gives its length.
class [[nodiscard]] datagram_operation final : public socket_operation {
 public:
  datagram_operation(socket_side& side, request_kind kind, msghdr& message) noexcept
      : socket_operation{side}, message_{&message}, kind_{kind} {}

  [[nodiscard]] std::size_t result() const {
    throw_if_failed();
    return length_;
  }

 private:
  // `size` stays 0, so no transfer looks short.
  void prepare(request& next) noexcept override {
    next.kind = kind_;
    next.data = message_;
  }

  bool advance(std::size_t outcome) noexcept override {
    length_ = outcome;
    return true;
  }

  msghdr* message_;
  request_kind kind_;
  std::size_t length_ = 0;
};

msghdr message_of(iovec& contents, const sockaddr* name, socklen_t name_size) noexcept {
  msghdr message{};
  message.msg_name = name_size != 0 ? const_cast<sockaddr*>(name) : nullptr;
  message.msg_namelen = name_size;
  message.msg_iov = &contents;
  message.msg_iovlen = 1;
  return message;
}

task<datagram> receive_datagram(socket_state& socket, iovec buffer) {
  address_buffer sender;
  msghdr message = message_of(buffer, sender.data(), sender.size);
  const std::size_t length = co_await datagram_operation{socket.reader(), request_kind::receive_message, message};
  sender.size = message.msg_namelen;
  if (length > buffer.iov_len) {
    throw io_failure(EMSGSIZE, "receive",
                     std::to_string(length) + " bytes from " + sender.address().to_string() + " into a buffer of " +
                         std::to_string(buffer.iov_len));
  }
  co_return datagram{length, sender.address()};
}

task<> send_datagram(socket_state& socket, iovec contents, socket_address receiver) {
  msghdr message = message_of(contents, receiver.native(), receiver.native_size());
  co_await datagram_operation{socket.writer(), request_kind::send_message, message};
}

}  // namespace
}  // namespace detail

task<datagram> udp_socket::receive_from(mutable_bytes buffer) {
  return detail::receive_datagram(state(), {buffer.data(), buffer.size()});
}

task<> udp_socket::send_to(const_bytes data, const socket_address& receiver) {
  return detail::send_datagram(state(), {const_cast<char*>(data.data()), data.size()}, receiver);
}

void udp_socket::connect(const socket_address& peer) {
  state().control("connect to " + peer.to_string() + " from",
                  [&](int socket) { return ::connect(socket, peer.native(), peer.native_size()); });
}

udp_socket udp_socket::bind(std::string_view host_and_port) {
  return bind(detail::host_and_port{host_and_port}.address_to_bind());
}

udp_socket udp_socket::bind(const socket_address& address) {
  return udp_socket{detail::open_bound_socket(SOCK_DGRAM, address)};
}

}  // namespace heddle
