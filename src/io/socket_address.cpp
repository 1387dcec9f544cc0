#include <heddle/io/socket_address.hpp>

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "io/failure.hpp"
#include "io/host_and_port.hpp"

namespace heddle {
namespace {

constexpr std::size_t unix_path_offset = offsetof(sockaddr_un, sun_path);
static_assert(sizeof(sockaddr_un) <= socket_address::capacity);

template <class Native>
Native native_as(const socket_address& address) noexcept {
  Native native{};
  std::memcpy(&native, address.native(), sizeof native);
  return native;
}

}  // namespace

socket_address::socket_address(const sockaddr* native, std::uint32_t size) noexcept : size_{std::min(size, capacity)} {
  std::memcpy(storage_, native, size_);
  if (family() != address_family::ipv6) return;
  // A socket that serves both families reports IPv4 peers as ::ffff:a.b.c.d.
  const auto ipv6 = native_as<sockaddr_in6>(*this);
  if (!IN6_IS_ADDR_V4MAPPED(&ipv6.sin6_addr)) return;
  const sockaddr_in ipv4{AF_INET, ipv6.sin6_port, {ipv6.sin6_addr.s6_addr32[3]}, {}};
  *this = {reinterpret_cast<const sockaddr*>(&ipv4), sizeof ipv4};
}

socket_address socket_address::parse(std::string_view text) {
  const detail::host_and_port parts{text};
  const std::vector<socket_address> found = parts.numeric_addresses();
  if (parts.is_wildcard() || found.empty()) {
    throw detail::io_failure(EINVAL, "address", detail::quoted_input(text) + " is not numeric; resolve() takes names");
  }
  return found.front();
}

socket_address socket_address::unix_path(std::string_view path) {
  sockaddr_un native{AF_UNIX, {}};
  const bool is_abstract = path.starts_with('@');
  const std::size_t length = path.size() + (is_abstract ? 0 : 1);
  if (length > sizeof native.sun_path) {
    throw detail::io_failure(ENAMETOOLONG, "Unix socket path", detail::quoted_input(path) + " is over 107 bytes");
  }
  if (path.empty() || (!is_abstract && path.contains('\0'))) {
    throw detail::io_failure(EINVAL, "Unix socket path", detail::quoted_input(path) + " is empty or holds a null");
  }
  path.copy(native.sun_path, path.size());
  if (is_abstract) native.sun_path[0] = '\0';
  return {reinterpret_cast<const sockaddr*>(&native), static_cast<std::uint32_t>(unix_path_offset + length)};
}

address_family socket_address::family() const noexcept {
  switch (native_as<sa_family_t>(*this)) {
    case AF_INET:
      return address_family::ipv4;
    case AF_INET6:
      return address_family::ipv6;
    case AF_UNIX:
      return address_family::unix_domain;
    default:
      return address_family::none;
  }
}

std::string socket_address::host() const {
  if (family() == address_family::unix_domain) {
    std::string path{reinterpret_cast<const char*>(storage_) + unix_path_offset, size_ - unix_path_offset};
    if (path.starts_with('\0')) return path.replace(0, 1, "@");
    return path.substr(0, path.find('\0'));
  }
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(native(), size_, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

std::uint16_t socket_address::port() const noexcept {
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  return family() == address_family::unix_domain ? 0 : ntohs(native_as<sockaddr_in>(*this).sin_port);
}

std::string socket_address::to_string() const {
  if (family() == address_family::ipv4) return host() + ':' + std::to_string(port());
  if (family() == address_family::ipv6) return '[' + host() + "]:" + std::to_string(port());
  const std::string path = host();
  return path.empty() ? "(unnamed)" : path;
}

}  // namespace heddle
