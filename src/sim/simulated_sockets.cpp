#include "sim/simulated_sockets.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

namespace heddle::detail {
namespace {

void copy_name(const socket_address& address, void* name, socklen_t& size) noexcept {
  std::memcpy(name, address.native(), std::min(size, address.native_size()));
  size = address.native_size();
}

}  // namespace

int simulated_sockets::add(end_pointer end) {
  // Counted across runs, so that a socket which has outlived one cannot stand for another's.
  static constinit std::atomic<unsigned> opened{0};
  const int number = first_simulated + static_cast<int>(opened++ % first_simulated);
  open_.emplace(number, std::move(end));
  return number;
}

template <class Call>
int simulated_sockets::call_on(int socket, Call call) {
  const auto found = open_.find(socket);
  const int result = found != open_.end() ? call(found->second) : -EBADF;
  if (result < 0) errno = -result;
  return std::max(result, -1);
}

int simulated_sockets::socket(int domain, int type) {
  if (domain == AF_UNIX) refuse_if_simulated("a Unix socket");
  if ((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM) refuse_if_simulated("UDP");
  return add(std::make_shared<tcp_end>());
}

int simulated_sockets::bind(int socket, const sockaddr* address, socklen_t size) {
  return call_on(socket, [&](const end_pointer& end) { return network_.listen(end, {address, size}); });
}

socket_address simulated_sockets::host_of_caller(const socket_address& destination) const {
  const socket_address* latest = nullptr;
  for (const auto& [where, host] : hosts_) latest = where.is_current() ? &host : latest;
  if (latest != nullptr) return *latest;
  return socket_address::parse(destination.family() == address_family::ipv6 ? "[::1]:0" : "127.0.0.1:0");
}

int simulated_sockets::connect(int socket, const sockaddr* address, socklen_t size) {
  return call_on(socket, [&](end_pointer& end) {
    const socket_address destination{address, size};
    end = network_.connect(*end, host_of_caller(destination), destination);
    return -EINPROGRESS;
  });
}

int simulated_sockets::shutdown(int socket, int how) {
  return call_on(socket, [&](const end_pointer& end) {
    if (end->is_broken) return -ENOTCONN;
    if (how != SHUT_WR) return -EOPNOTSUPP;
    network_.shut_writes(end);
    return 0;
  });
}

ssize_t simulated_sockets::receive(int socket, void* data, std::size_t size) {
  return call_on(socket, [&](const end_pointer& end) { return network_.read(*end, {static_cast<char*>(data), size}); });
}

int simulated_sockets::local_name(int socket, sockaddr* name, socklen_t* size) {
  return call_on(socket, [&](const end_pointer& end) {
    copy_name(end->local, name, *size);
    return 0;
  });
}

int simulated_sockets::set_option(int socket, int level, int name, int value) {
  return call_on(socket, [&](const end_pointer& end) {
    end->options[{level, name}] = value;
    end->notify();
    return 0;
  });
}

int simulated_sockets::get_option(int socket, int level, int name, int& value) {
  return call_on(socket, [&](const end_pointer& end) {
    value = level == SOL_SOCKET && name == SO_ERROR ? std::exchange(end->error, 0) : end->options[{level, name}];
    return 0;
  });
}

int simulated_sockets::unacknowledged(int socket) {
  return call_on(socket, [](const end_pointer& end) {
    std::size_t bytes = 0;
    for (const tcp_packet& packet : end->outgoing) bytes += std::max<std::size_t>(packet.bytes.size(), 1);
    return static_cast<int>(bytes);
  });
}

void simulated_sockets::close(int descriptor) noexcept {
  if (descriptor < first_simulated) {
    socket_calls::close(descriptor);
  } else if (const auto closed = open_.extract(descriptor)) {
    network_.close(closed.mapped());
  }
}

int simulated_sockets::perform(const end_pointer& end, const request& pending) {
  auto* const message = static_cast<msghdr*>(pending.data);
  const iovec whole{pending.data, pending.size};
  switch (pending.kind) {
    case request_kind::receive:
      return network_.read(*end, {static_cast<char*>(pending.data), pending.size});
    case request_kind::send:
      return network_.write(end, {&whole, 1});
    case request_kind::send_message:
      return network_.write(end, {message->msg_iov, message->msg_iovlen});
    case request_kind::await_writable:
      return end->is_established || end->is_broken ? 0 : -EAGAIN;
    case request_kind::accept:
      break;
    case request_kind::receive_message:
    case request_kind::await_readable:
      return -EOPNOTSUPP;
  }
  if (end->backlog.empty()) return -EAGAIN;
  copy_name(end->backlog.front()->other->local, message->msg_name, message->msg_namelen);
  const int accepted = add(end->backlog.front());
  end->backlog.pop_front();
  return accepted;
}

bool simulated_sockets::attempt(request& pending) {
  const int result = call_on(pending.descriptor, [&](const end_pointer& end) { return perform(end, pending); });
  pending.result = result >= 0 ? result : -errno;
  return pending.result != -EAGAIN;
}

std::function<void()>& simulated_sockets::waiter_of(const request& pending) {
  return open_.at(pending.descriptor)->waiters[pending.writes() ? 1 : 0];
}

std::size_t simulated_sockets::reset_connections(const route_pattern& route) {
  std::size_t count = 0;
  for (const auto& [number, end] : open_) {
    if (end->other != nullptr && route.matches(end->local, end->other->local) && network_.reset(*end)) ++count;
  }
  return count;
}

}  // namespace heddle::detail
