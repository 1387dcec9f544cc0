#pragma once

#include <memory>
#include <string_view>

#include "console/census.hpp"
#include "console/http.hpp"
#include "console/metrics.hpp"

namespace heddle::detail::web {

/// What one console remembers between requests.
struct site {
  std::shared_ptr<census> source = std::make_shared<census>();
  metrics series{source};
  bool is_on_loopback = true;
};

struct route {
  std::string_view method;
  std::string_view path;
  /// May block. Any thread.
  reply (*answer)(site&, const httplib::Request&);
  bool is_slow = false;  ///< It may take seconds, which health checks and scrapes must not wait for.
};

/// Throws `http_error` if there is none.
[[nodiscard]] const route& route_for(const httplib::Request& request);

}  // namespace heddle::detail::web
