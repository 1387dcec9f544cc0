#include <liburing.h>
#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <span>
#include <system_error>
#include <vector>

#include "tcp/echo.hpp"
#include "tcp/sockets.hpp"

namespace bench::raw_side {
namespace {

struct connection {
  int socket = -1;
  int sending = 0;  ///< The length of the send in flight, or 0 during a receive.
  std::array<char, echo_buffer_size> buffer{};
};

std::vector<connection> accept_all(const report_port& listening, int flags) {
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  sockaddr_in address = loopback_address(0);
  socklen_t length = sizeof address;
  checked(bind(listener, reinterpret_cast<sockaddr*>(&address), length), "bind");
  checked(listen(listener, SOMAXCONN), "listen");
  checked(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &length), "getsockname");
  listening(ntohs(address.sin_port));

  std::vector<connection> connections(connection_count);
  for (connection& each : connections) {
    each.socket = checked(accept4(listener, nullptr, nullptr, flags), "accept");
    disable_nagle(each.socket);
  }
  return connections;
}

void queue_next_operation(io_uring& ring, connection& peer) {
  io_uring_sqe* entry = io_uring_get_sqe(&ring);
  if (peer.sending > 0) {
    io_uring_prep_send(entry, peer.socket, peer.buffer.data(), static_cast<std::size_t>(peer.sending), MSG_NOSIGNAL);
  } else {
    io_uring_prep_recv(entry, peer.socket, peer.buffer.data(), peer.buffer.size(), 0);
  }
  io_uring_sqe_set_data(entry, &peer);
}

}  // namespace

void echo_on_io_uring(const report_port& listening) {
  io_uring ring{};
  const int status =
      io_uring_queue_init(connection_count, &ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
  if (status < 0) throw std::system_error{-status, std::generic_category(), "io_uring_queue_init"};

  std::vector<connection> connections = accept_all(listening, 0);
  for (connection& each : connections) queue_next_operation(ring, each);

  std::array<io_uring_cqe*, connection_count> completions{};
  for (std::size_t open = connection_count; open > 0;) {
    const int submitted = io_uring_submit_and_wait(&ring, 1);
    expect(submitted >= 0 || submitted == -EINTR, "io_uring takes the submissions");
    const unsigned count = io_uring_peek_batch_cqe(&ring, completions.data(), connection_count);
    for (const io_uring_cqe* completion : std::span{completions.data(), count}) {
      auto& peer = *static_cast<connection*>(io_uring_cqe_get_data(completion));
      if (completion->res <= 0) {
        --open;
        continue;
      }
      peer.sending = peer.sending > 0 ? 0 : completion->res;
      queue_next_operation(ring, peer);
    }
    io_uring_cq_advance(&ring, count);
  }
  io_uring_queue_exit(&ring);
}

void echo_on_epoll(const report_port& listening) {
  const int poller = checked(epoll_create1(0), "epoll_create1");
  std::vector<connection> connections = accept_all(listening, SOCK_NONBLOCK);
  for (connection& each : connections) {
    epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {.ptr = &each}};
    checked(epoll_ctl(poller, EPOLL_CTL_ADD, each.socket, &interest), "epoll_ctl");
  }

  // A request fits the buffer and is alone in flight, so one read drains a socket and one write cannot block.
  std::array<epoll_event, connection_count> events{};
  for (std::size_t open = connection_count; open > 0;) {
    const int count = epoll_wait(poller, events.data(), connection_count, -1);
    expect(count >= 0 || errno == EINTR, "epoll_wait succeeds");
    for (int i = 0; i < count; ++i) {
      auto& peer = *static_cast<connection*>(events[static_cast<std::size_t>(i)].data.ptr);
      const ssize_t size = recv(peer.socket, peer.buffer.data(), peer.buffer.size(), 0);
      if (size > 0) {
        send(peer.socket, peer.buffer.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL);
      } else if (size == 0 || errno != EAGAIN) {
        close(peer.socket);
        --open;
      }
    }
  }
}

}  // namespace bench::raw_side
