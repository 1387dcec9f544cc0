#pragma once

#include <string_view>
#include <system_error>
#include <vector>

#include <heddle/core/task.hpp>
#include <heddle/io/socket_address.hpp>

namespace heddle {

/// The addresses of "host:port", best first and never none. The port is a number or a service such as "https". Names
/// are looked up on the default blocking pool; cancellation does not wait for the answer.
task<std::vector<socket_address>> resolve(std::string_view host_and_port);

/// The category of a failed look-up's `std::system_error`; its values are getaddrinfo's EAI_ constants.
const std::error_category& resolver_category() noexcept;

}  // namespace heddle
