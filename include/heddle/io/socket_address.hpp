#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

struct sockaddr;

namespace heddle {

enum class address_family : std::uint8_t { none, ipv4, ipv6, unix_domain };

/// An IPv4 or IPv6 address with a port, or the name of a Unix socket.
class socket_address {
 public:
  /// The size of the largest native address that fits.
  static constexpr std::uint32_t capacity = 112;

  socket_address() noexcept = default;
  socket_address(const sockaddr* native, std::uint32_t size) noexcept;

  /// Reads "127.0.0.1:80" or "[::1]:80"; `resolve` takes names too. Throws `std::system_error` for anything else.
  static socket_address parse(std::string_view text);

  /// A Unix socket's path, or "@name" for one in the abstract namespace. Throws `std::system_error` if it cannot be
  /// one.
  static socket_address unix_path(std::string_view path);

  [[nodiscard]] address_family family() const noexcept;
  /// The numeric address without port or brackets, or the path.
  [[nodiscard]] std::string host() const;
  /// 0 for a Unix socket.
  [[nodiscard]] std::uint16_t port() const noexcept;
  /// In the form that `parse` or `unix_path` takes.
  [[nodiscard]] std::string to_string() const;

  [[nodiscard]] const sockaddr* native() const noexcept { return reinterpret_cast<const sockaddr*>(storage_); }
  [[nodiscard]] std::uint32_t native_size() const noexcept { return size_; }

  bool operator==(const socket_address&) const noexcept = default;

 private:
  alignas(std::uint32_t) unsigned char storage_[capacity]{};  ///< Zero beyond `size_`.
  std::uint32_t size_ = 0;
};

}  // namespace heddle
