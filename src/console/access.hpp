#pragma once

#include <string>
#include <vector>

#include <heddle/console.hpp>
#include <heddle/io/socket_address.hpp>

#include "console/http.hpp"

namespace heddle::detail::web {

/// 128 bits from the kernel, in hexadecimal.
[[nodiscard]] std::string random_secret();

/// Who may ask for what.
///
/// 1. `Host` is `localhost`, a numeric address or an allowed name. Any other name may be one that a web page has
///    pointed at this machine, so as to read the answers.
/// 2. A change needs the token. Off loopback, everything does.
/// 3. The token comes in `Authorization`, which no page can make a browser send to another site. Only the dashboard's
///    own address may carry it instead.
class access_rules {
 public:
  /// Throws `std::invalid_argument` for a token that is weak or cannot be sent.
  access_rules(const console_options& options, const socket_address& bound);

  /// Throws `http_error`.
  void check(const httplib::Request& request) const;

  [[nodiscard]] const std::string& token() const noexcept { return token_; }
  [[nodiscard]] bool is_on_loopback() const noexcept { return is_on_loopback_; }

 private:
  void check_host(const httplib::Request& request) const;

  std::string token_;
  bool is_on_loopback_;
  std::vector<std::string> allowed_hosts_{"localhost"};
};

}  // namespace heddle::detail::web
