#include <heddle/io/resolve.hpp>

#include <netdb.h>

#include <string>
#include <utility>

#include <heddle/exec/blocking_pool.hpp>

#include "io/host_and_port.hpp"

namespace heddle {
namespace {

class resolver_errors final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "resolver"; }
  [[nodiscard]] std::string message(int code) const override { return ::gai_strerror(code); }
};

task<std::vector<socket_address>> resolve_text(std::string text) {
  const detail::host_and_port name{text};
  if (auto numeric = name.numeric_addresses(); !numeric.empty()) co_return numeric;
  co_return co_await blocking([name] { return name.look_up(); }, {.name = "resolve", .abandon_on_cancel = true});
}

}  // namespace

task<std::vector<socket_address>> resolve(std::string_view host_and_port) {
  return resolve_text(std::string{host_and_port});
}

const std::error_category& resolver_category() noexcept {
  static const resolver_errors category;
  return category;
}

}  // namespace heddle
