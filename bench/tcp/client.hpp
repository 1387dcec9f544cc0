#pragma once

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tcp/sockets.hpp"

namespace bench {

/// A blocking connection to an echo server, with one request in flight.
class echo_client {
 public:
  echo_client(std::uint16_t port, std::size_t message_size)
      : socket_{connect_to_loopback(SOCK_STREAM, port)},
        request_(message_size / sizeof(std::uint64_t)),
        reply_(request_.size()) {
    disable_nagle(socket_);
  }
  echo_client(const echo_client&) = delete;
  echo_client& operator=(const echo_client&) = delete;
  ~echo_client() { close(socket_); }

  /// Takes in the start of the reply while a large request waits for room, or both ends could wait for ever.
  void send_request(std::uint64_t serial) {
    std::ranges::fill(request_, serial);
    unfilled_ = std::as_writable_bytes(std::span{reply_});
    for (auto unsent = std::as_bytes(std::span{request_});;) {
      unsent = unsent.subspan(moved(send(socket_, unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT)));
      if (unsent.empty()) return;
      pollfd either_way{.fd = socket_, .events = POLLIN | POLLOUT, .revents = 0};
      checked(poll(&either_way, 1, -1), "poll");
      receive(MSG_DONTWAIT);
    }
  }

  void check_reply() {
    receive(MSG_WAITALL);
    expect(unfilled_.empty() && reply_ == request_, "each reply equals its request");
  }

 private:
  static std::size_t moved(ssize_t result) {
    expect(result > 0 || (result < 0 && errno == EAGAIN), "the connection stays open");
    return static_cast<std::size_t>(std::max<ssize_t>(result, 0));
  }

  void receive(int flags) {
    unfilled_ = unfilled_.subspan(moved(recv(socket_, unfilled_.data(), unfilled_.size(), flags)));
  }

  int socket_;
  std::vector<std::uint64_t> request_;
  std::vector<std::uint64_t> reply_;
  std::span<std::byte> unfilled_;
};

}  // namespace bench
