#include "sim/address_pattern.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

#include <fmt/format.h>

#include "io/host_and_port.hpp"

namespace heddle::detail {
namespace {

/// Large enough for either family, both of which keep the port in the same place.
sockaddr_in6 copy_of(const socket_address& address) noexcept {
  sockaddr_in6 native{};
  std::memcpy(&native, address.native(), sizeof native);
  return native;
}

std::string without_spaces(std::string_view text) {
  std::string kept{text};
  std::erase_if(kept, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return kept;
}

/// The resolver would read "10.0.0" as 10.0.0.0, and "010.0.0.1" as 8.0.0.1.
bool is_written_in_full(const std::string& place) {
  const std::string host = place.substr(0, place.rfind(':'));
  in_addr ipv4{};
  return host == "localhost" || host.contains(':') || ::inet_pton(AF_INET, host.c_str(), &ipv4) == 1;
}

std::optional<socket_address> parse_side(std::string_view text) {
  if (without_spaces(text) == "*") return std::nullopt;
  return parse_simulated_place(text);
}

bool is_on_side(const std::optional<socket_address>& side, const socket_address& address) noexcept {
  return !side || *side == address || *side == with_port(address, 0);
}

}  // namespace

socket_address with_port(const socket_address& address, std::uint16_t port) noexcept {
  sockaddr_in6 native = copy_of(address);
  native.sin6_port = htons(port);
  return {reinterpret_cast<const sockaddr*>(&native), address.native_size()};
}

socket_address parse_simulated_place(std::string_view text) {
  std::string whole = without_spaces(text);
  if (!whole.starts_with('[') && std::ranges::count(whole, ':') > 1) whole = '[' + whole + ']';
  if (whole.ends_with(']') || !whole.contains(':')) whole += ":0";
  try {
    if (is_written_in_full(whole)) return host_and_port{whole}.look_up().front();
  } catch (const std::system_error&) {
  } catch (const std::logic_error&) {
  }
  throw std::invalid_argument{
      fmt::format(R"(heddle: {:?} names no simulated host; write it as "10.0.0.1" or "10.0.0.1:80")", text)};
}

bool listens_on(const socket_address& bound, const socket_address& address) noexcept {
  if (bound == address) return true;
  if (bound.port() != address.port()) return false;
  const sockaddr_in6 native = copy_of(bound);
  if (bound.family() == address_family::ipv6) return IN6_IS_ADDR_UNSPECIFIED(&native.sin6_addr);
  static_assert(offsetof(sockaddr_in, sin_addr) == offsetof(sockaddr_in6, sin6_flowinfo));
  return native.sin6_flowinfo == INADDR_ANY && address.family() == address_family::ipv4;
}

route_pattern::route_pattern(std::string_view one, std::string_view other)
    : one_{parse_side(one)}, other_{parse_side(other)} {}

bool route_pattern::matches(const socket_address& from, const socket_address& to) const noexcept {
  return (is_on_side(one_, from) && is_on_side(other_, to)) || (is_on_side(one_, to) && is_on_side(other_, from));
}

}  // namespace heddle::detail
