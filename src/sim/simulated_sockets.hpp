#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "driver/request.hpp"
#include "driver/socket_calls.hpp"
#include "sim/network.hpp"

namespace heddle::detail {

/// The descriptors of a simulation's network, and the system calls on them.
class simulated_sockets final : public socket_calls, pinned {
 public:
  explicit simulated_sockets(network& wires) noexcept : network_{wires} {}

  int socket(int domain, int type) override;
  int bind(int socket, const sockaddr* address, socklen_t size) override;
  int listen(int /*socket*/, int /*backlog*/) override { return 0; }
  int connect(int socket, const sockaddr* address, socklen_t size) override;
  int shutdown(int socket, int how) override;
  ssize_t receive(int socket, void* data, std::size_t size) override;
  int local_name(int socket, sockaddr* name, socklen_t* size) override;
  int set_option(int socket, int level, int name, int value) override;
  int get_option(int socket, int level, int name, int& value) override;
  int unacknowledged(int socket) override;
  void close(int descriptor) noexcept override;

  /// Makes the request's system call, and sets its result. False if that would block.
  bool attempt(request& pending);
  /// For a request that would block: what is called, once, when another attempt may fare better.
  std::function<void()>& waiter_of(const request& pending);

  void set_host(const executor& where, const socket_address& host) { hosts_.emplace_back(where, host); }
  std::size_t reset_connections(const route_pattern& route);

 private:
  int add(end_pointer end);
  /// Calls `call(end_pointer&)`, and gives its result as a system call would.
  template <class Call>
  int call_on(int socket, Call call);
  int perform(const end_pointer& end, const request& pending);
  [[nodiscard]] socket_address host_of_caller(const socket_address& destination) const;

  network& network_;
  std::map<int, end_pointer> open_;
  std::vector<std::pair<executor, socket_address>> hosts_;
};

}  // namespace heddle::detail
