#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <heddle/io/socket_address.hpp>

namespace heddle::detail {

socket_address with_port(const socket_address& address, std::uint16_t port) noexcept;

/// Reads "host" or "host:port"; the port is zero in the first case. Throws `std::invalid_argument`, quoting the text.
socket_address parse_simulated_place(std::string_view text);

/// Whether a listener on `bound` takes connections to `address`.
bool listens_on(const socket_address& bound, const socket_address& address) noexcept;

/// The connections between two sides, each "host", "host:port" or "*".
class route_pattern {
 public:
  route_pattern(std::string_view one, std::string_view other);

  [[nodiscard]] bool matches(const socket_address& from, const socket_address& to) const noexcept;

 private:
  std::optional<socket_address> one_;
  std::optional<socket_address> other_;
};

}  // namespace heddle::detail
