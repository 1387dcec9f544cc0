#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <heddle/io/socket_address.hpp>

namespace heddle::detail {

/// "host:port", split and checked.
class host_and_port {
 public:
  /// Throws `std::system_error` that says what is wrong with `text`.
  explicit host_and_port(std::string_view text);

  /// The host was left out, or is "*".
  [[nodiscard]] bool is_wildcard() const noexcept { return host_.empty(); }

  /// Never blocks. Empty if the host or the port is a name. A wildcard gives the loopback addresses.
  [[nodiscard]] std::vector<socket_address> numeric_addresses() const;

  /// May block. Never empty: throws instead.
  [[nodiscard]] std::vector<socket_address> look_up() const;

  /// May block. The one address that a server given this text should bind to.
  [[nodiscard]] socket_address address_to_bind() const;

 private:
  int query(int flags, std::vector<socket_address>& found) const;

  std::string text_;
  std::string host_;
  std::string port_;
};

}  // namespace heddle::detail
