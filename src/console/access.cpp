#include "console/access.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fmt/format.h>

#include "core/typed_text.hpp"

namespace heddle::detail::web {
namespace {

std::string chosen_token(const std::string& given) {
  constexpr std::size_t least_length = 16;
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/=";
  const char* const inherited = std::getenv("HEDDLE_CONSOLE_TOKEN");  // NOLINT(concurrency-mt-unsafe): only read.
  const std::string_view token = trimmed(given.empty() && inherited != nullptr ? inherited : given.c_str());
  if (token.empty()) return random_secret();
  if (token.size() < least_length || token.find_first_not_of(alphabet) != std::string_view::npos) {
    throw std::invalid_argument{fmt::format(
        "heddle: the console's token needs at least {} characters, each a letter, a digit or one of -._~+/=",
        least_length)};
  }
  return std::string{token};
}

/// Takes as long wherever the two differ.
bool is_same_secret(std::string_view offered, std::string_view secret) noexcept {
  if (offered.size() != secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= static_cast<unsigned char>(offered[i] ^ secret[i]);
  return difference == 0;
}

std::string offered_token(const httplib::Request& request) {
  constexpr std::string_view scheme = "bearer ";
  const std::string header = request.get_header_value("Authorization");
  if (lower_case(header).starts_with(scheme)) return header.substr(scheme.size());
  return request.path == "/" ? request.get_param_value("token") : "";
}

/// In lower case, without port, brackets or final dot.
std::string host_name(std::string_view host) {
  host = trimmed(host);
  host = host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  if (host.ends_with('.')) host.remove_suffix(1);
  return lower_case(host);
}

bool is_numeric_address(const std::string& host) noexcept {
  in6_addr ignored{};
  return ::inet_pton(AF_INET, host.c_str(), &ignored) == 1 || ::inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

}  // namespace

std::string random_secret() {
  std::array<unsigned char, 16> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0) {
    throw std::system_error{errno, std::generic_category(), "getentropy for the console"};
  }
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

access_rules::access_rules(const console_options& options, const socket_address& bound)
    : token_{chosen_token(options.token)}, is_on_loopback_{bound.host().starts_with("127.") || bound.host() == "::1"} {
  allowed_hosts_.push_back(host_name(options.address));
  for (const std::string& host : options.allowed_hosts) allowed_hosts_.push_back(host_name(host));
}

void access_rules::check(const httplib::Request& request) const {
  check_host(request);
  if (is_on_loopback_ && (request.method == "GET" || request.method == "HEAD")) return;
  const std::string offered = offered_token(request);
  if (offered.empty()) throw http_error{401, "this needs the console's token, as 'Authorization: Bearer TOKEN'"};
  if (!is_same_secret(trimmed(offered), token_)) throw http_error{401, "that is not the console's token"};
}

void access_rules::check_host(const httplib::Request& request) const {
  const std::string host = host_name(request.get_header_value("Host"));
  if (host.empty() || request.get_header_value_count("Host") != 1) {
    throw http_error{400, "a request needs exactly one Host header"};
  }
  if (is_numeric_address(host) || std::ranges::count(allowed_hosts_, host) != 0) return;
  throw http_error{403, fmt::format("the host {:?} is not among the console's allowed_hosts", host)};
}

}  // namespace heddle::detail::web
