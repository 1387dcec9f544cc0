#pragma once

#include <sys/socket.h>

#include <cstddef>

namespace heddle::detail {

/// The system calls on sockets that go by no driver. A simulation overrides them all.
class socket_calls {
 public:
  virtual int socket(int domain, int type) { return ::socket(domain, type, 0); }
  virtual int bind(int socket, const sockaddr* address, socklen_t size) { return ::bind(socket, address, size); }
  virtual int listen(int socket, int backlog) { return ::listen(socket, backlog); }
  virtual int connect(int socket, const sockaddr* address, socklen_t size) { return ::connect(socket, address, size); }
  virtual int shutdown(int socket, int how) { return ::shutdown(socket, how); }
  virtual ssize_t receive(int socket, void* data, std::size_t size) { return ::recv(socket, data, size, MSG_DONTWAIT); }
  virtual int local_name(int socket, sockaddr* name, socklen_t* size) { return ::getsockname(socket, name, size); }
  virtual int set_option(int socket, int level, int name, int value) {
    return ::setsockopt(socket, level, name, &value, sizeof value);
  }
  virtual int get_option(int socket, int level, int name, int& value) {
    socklen_t size = sizeof value;
    return ::getsockopt(socket, level, name, &value, &size);
  }
  /// How much output, with its end, the peer of a TCP socket has yet to acknowledge.
  virtual int unacknowledged(int socket);
  virtual void close(int descriptor) noexcept;

  /// The simulation's inside one, else the kernel's.
  static socket_calls& current() noexcept;

  /// Simulated sockets have numbers from here up, which the kernel takes for closed descriptors.
  static constexpr int first_simulated = 1 << 30;

 protected:
  ~socket_calls() = default;
};

}  // namespace heddle::detail
