#include <heddle/io/tcp.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include <heddle/core/event.hpp>
#include <heddle/core/sleep.hpp>
#include <heddle/flow/when_any.hpp>
#include <heddle/io/resolve.hpp>

#include "io/failure.hpp"
#include "io/host_and_port.hpp"
#include "io/socket_setup.hpp"

namespace heddle {
namespace {

/// How long an address has to itself before the next is tried beside it, as RFC 8305 advises.
constexpr std::chrono::milliseconds address_lead{250};

struct candidate {
  socket_address address;
  std::error_code error;
};

task<tcp_stream> race_candidates(std::span<candidate> candidates);

// The two arms of a race. One that fails waits for the other, so the race ends with a connection or with both failed.

task<tcp_stream> try_first(candidate& first, event& failed, event& rest_failed) {
  try {
    co_return co_await tcp_stream::connect(first.address);
  } catch (const std::system_error& failure) {
    first.error = failure.code();
  }
  failed.set();
  co_await rest_failed.wait();
  co_return tcp_stream{};
}

task<tcp_stream> try_rest(std::span<candidate> rest, event& failed, event& first_failed) {
  if (!rest.empty()) {
    co_await when_any(first_failed.wait(), sleep_for(address_lead));
    if (tcp_stream stream = co_await race_candidates(rest); stream.is_open()) co_return stream;
  }
  failed.set();
  co_await first_failed.wait();
  co_return tcp_stream{};
}

/// Gives an empty stream if every candidate has failed.
task<tcp_stream> race_candidates(std::span<candidate> candidates) {
  event first_failed;
  event rest_failed;
  auto [first, rest] = co_await when_any(try_first(candidates.front(), first_failed, rest_failed),
                                         try_rest(candidates.subspan(1), rest_failed, first_failed));
  if (first && first->is_open()) co_return std::move(*first);
  co_return rest ? std::move(*rest) : tcp_stream{};
}

task<tcp_stream> connect_to_any(std::string name, std::vector<socket_address> addresses) {
  if (addresses.empty()) throw detail::io_failure(EDESTADDRREQ, "connect to", "an empty list of addresses");
  if (addresses.size() == 1 && addresses.front().to_string() == name) {
    co_return co_await tcp_stream::connect(addresses.front());
  }
  std::vector<candidate> candidates;
  candidates.reserve(addresses.size());
  for (const socket_address& address : addresses) candidates.push_back({address, {}});
  if (tcp_stream stream = co_await race_candidates(candidates); stream.is_open()) co_return stream;

  std::error_code telling = candidates.front().error;
  std::string tried;
  for (const auto& [address, error] : candidates) {
    if (error == std::errc::connection_refused) telling = error;  // It shows that the host was reached.
    tried += (tried.empty() ? "" : "; ") + address.to_string() + ": " + error.message();
  }
  throw std::system_error{telling, "connect to " + name + " (" + tried + ")"};
}

task<tcp_stream> connect_by_name(std::string name) {
  std::vector<socket_address> addresses = co_await resolve(name);
  co_return co_await connect_to_any(std::move(name), std::move(addresses));
}

}  // namespace

task<tcp_stream> tcp_stream::connect(std::string_view host_and_port) {
  return connect_by_name(std::string{host_and_port});
}

task<tcp_stream> tcp_stream::connect(std::vector<socket_address> addresses) {
  return connect_to_any("any address", std::move(addresses));
}

task<tcp_stream> tcp_stream::connect(const socket_address& address) {
  return detail::as_stream<tcp_stream>(detail::open_connection(address));
}

void tcp_stream::set_no_delay(bool on) { set_option(IPPROTO_TCP, TCP_NODELAY, on ? 1 : 0); }

void tcp_stream::set_keep_alive(time_span idle) {
  const bool on = idle.get() > clock::duration::zero();
  if (on) {
    constexpr std::chrono::seconds longest{32767};  // The kernel's limit.
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(std::min<clock::duration>(idle.get(), longest));
    set_option(IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(seconds.count()));
    set_option(IPPROTO_TCP, TCP_KEEPINTVL, static_cast<int>(seconds.count()));
  }
  set_option(SOL_SOCKET, SO_KEEPALIVE, on ? 1 : 0);
}

tcp_listener tcp_listener::bind(std::string_view host_and_port, const listen_options& options) {
  return bind(detail::host_and_port{host_and_port}.address_to_bind(), options);
}

tcp_listener tcp_listener::bind(const socket_address& address, const listen_options& options) {
  return tcp_listener{detail::open_bound_socket(
      SOCK_STREAM, address, {{SOL_SOCKET, SO_REUSEADDR, 1}, {SOL_SOCKET, SO_REUSEPORT, options.reuse_port ? 1 : 0}},
      options.backlog)};
}

task<tcp_stream> tcp_listener::accept() { return detail::as_stream<tcp_stream>(detail::accept_connection(state())); }

}  // namespace heddle
