#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace prometheus {
class Collectable;
}

// Link `heddle::console`.
namespace heddle {

struct console_options {
  /// An IPv4 or IPv6 address, or a name for one. Anywhere but on loopback, every request needs the token.
  std::string address = "127.0.0.1";
  int port = 0;  ///< Zero picks a free one.
  /// Needed for changes. At least 16 of the characters `A-Z a-z 0-9 - . _ ~ + / =`. Default: the environment's
  /// `HEDDLE_CONSOLE_TOKEN`, else a random one.
  std::string token{};
  /// Names that a request's `Host` may give, besides `localhost` and numeric addresses.
  std::vector<std::string> allowed_hosts{};
};

/// A web server for looking into this process: a dashboard, Prometheus metrics, a health check, task dumps and traces.
/// It has threads of its own, so it answers while every other executor is stuck. Any thread may call any member.
class console {
 public:
  /// Listens before it returns. Throws `std::invalid_argument` for a bad option, and `std::system_error` if it cannot
  /// have the address.
  explicit console(const console_options& options = {});
  /// Closes the port and its connections, and waits for any dump under way.
  ~console();
  console(const console&) = delete;
  console& operator=(const console&) = delete;

  [[nodiscard]] std::uint16_t port() const noexcept;
  [[nodiscard]] const std::string& token() const noexcept;
  /// The dashboard's address. It holds the token, so show it only to those who may make changes.
  [[nodiscard]] std::string url() const;

 private:
  class server;
  std::unique_ptr<server> server_;
};

/// The series of `/metrics`, for a program with a prometheus-cpp `Exposer` or `Gateway` of its own. Those hold it
/// weakly, so keep the pointer. It needs no `console`.
[[nodiscard]] std::shared_ptr<prometheus::Collectable> make_prometheus_collectable();

}  // namespace heddle
