#include "io/host_and_port.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <memory>
#include <system_error>

#include <heddle/io/resolve.hpp>

#include "core/platform.hpp"
#include "driver/unique_descriptor.hpp"
#include "io/failure.hpp"

namespace heddle::detail {
namespace {

std::string_view without_spaces_around(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

// getaddrinfo would take 65616 for 80, and "+80" too.
bool is_port_or_service(std::string_view port) {
  if (std::ranges::any_of(port, [](unsigned char letter) { return std::isalpha(letter) != 0; })) return true;
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), number);
  return error == std::errc{} && end == port.data() + port.size();
}

bool kernel_has_ipv6() {
  return is_simulated() || unique_descriptor{::socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0)} || errno != EAFNOSUPPORT;
}

}  // namespace

host_and_port::host_and_port(std::string_view text) : text_{without_spaces_around(text)} {
  const auto refuse = [&](const char* cause) { throw io_failure(EINVAL, "address", quoted_input(text) + cause); };
  const std::string_view whole = text_;
  const std::size_t colon = whole.rfind(':');
  if (whole.contains('\0')) refuse(" holds a null character");
  if (whole.contains("://")) refuse(" is a URL; write host:port");
  if (colon == std::string_view::npos || colon + 1 == whole.size() || whole.ends_with(']')) {
    refuse(" has no port; write host:port");
  }

  std::string_view host = without_spaces_around(whole.substr(0, colon));
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[]") != std::string_view::npos) {
    refuse(" is not host:port; write an IPv6 address as [::1]:80");
  }
  if (host != "*") host_ = host;

  for (const unsigned char letter : without_spaces_around(whole.substr(colon + 1))) {
    port_ += static_cast<char>(std::tolower(letter));
  }
  if (!is_port_or_service(port_)) refuse(" needs a port from 0 to 65535");
}

int host_and_port::query(int flags, std::vector<socket_address>& found) const {
  addrinfo hints{};
  hints.ai_flags = flags;
  addrinfo* first = nullptr;
  const int status = ::getaddrinfo(is_wildcard() ? nullptr : host_.c_str(), port_.c_str(), &hints, &first);
  if (status != 0) return status;
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> list{first, &::freeaddrinfo};
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {  // One for each protocol.
    const socket_address address{entry->ai_addr, entry->ai_addrlen};
    if (std::ranges::find(found, address) == found.end()) found.push_back(address);
  }
  return 0;
}

std::vector<socket_address> host_and_port::numeric_addresses() const {
  std::vector<socket_address> found;
  query(AI_NUMERICHOST | AI_NUMERICSERV, found);
  if (is_simulated()) std::ranges::sort(found, {}, &socket_address::family);  // The resolver's order is the machine's.
  return found;
}

std::vector<socket_address> host_and_port::look_up() const {
  if (is_simulated()) {  // The answer must not depend on the machine.
    if (host_ == "localhost" || is_wildcard()) return host_and_port{"127.0.0.1:" + port_}.look_up();
    if (auto numeric = numeric_addresses(); !numeric.empty()) return numeric;
    refuse_if_simulated("looking up " + quoted_input(text_));
  }
  std::vector<socket_address> found;
  const int status = query(0, found);
  if (status == EAI_SYSTEM) {
    const int error = errno;
    throw io_failure(error, "look up", quoted_input(text_));
  }
  if (status != 0) throw std::system_error{status, resolver_category(), "look up " + quoted_input(text_)};
  return found;
}

socket_address host_and_port::address_to_bind() const {
  if (is_wildcard()) return host_and_port{(kernel_has_ipv6() ? "[::]:" : "0.0.0.0:") + port_}.address_to_bind();
  const std::vector<socket_address> found = look_up();
  const auto ipv4 = std::ranges::find(found, address_family::ipv4, &socket_address::family);
  return ipv4 != found.end() ? *ipv4 : found.front();
}

}  // namespace heddle::detail
