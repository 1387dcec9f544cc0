#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cstdint>

#include "harness/measure.hpp"

// Sockets made by hand are left for the end of the sample's process to close.
namespace bench {

inline sockaddr_in loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

inline int connect_to_loopback(int type, std::uint16_t port) {
  const int made = checked(socket(AF_INET, type, 0), "socket");
  const sockaddr_in address = loopback_address(port);
  checked(connect(made, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return made;
}

inline void allow_most_descriptors() {
  rlimit limit{};
  checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  limit.rlim_cur = limit.rlim_max;
  checked(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

inline void disable_nagle(int socket) {
  const int on = 1;
  checked(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
}

}  // namespace bench
