#include <heddle/console.hpp>

#include <array>
#include <chrono>
#include <system_error>

#include <fmt/format.h>

#include <heddle/core/spawn.hpp>
#include <heddle/exec/blocking_pool.hpp>
#include <heddle/exec/loop.hpp>
#include <heddle/flow/timeout.hpp>
#include <heddle/io/serve.hpp>

#include "console/access.hpp"
#include "console/routes.hpp"
#include "core/platform.hpp"
#include "core/typed_text.hpp"

namespace heddle {
namespace {

using detail::web::http_error;
using detail::web::own_name;
using detail::web::reply;

constexpr std::size_t max_console_connections = 128;
constexpr std::size_t max_waiting_dumps = 4;
constexpr std::chrono::seconds time_to_ask{5};
constexpr std::chrono::seconds time_to_take_reply{30};
constexpr std::chrono::seconds time_to_leave{1};

tcp_listener listen_for(const console_options& options) {
  detail::refuse_if_simulated("the console");
  if (options.port < 0 || options.port > 65535) {
    throw std::invalid_argument{
        fmt::format("heddle: the console needs a port from 0 to 65535, but got {}", options.port)};
  }
  const std::string_view host = detail::trimmed(options.address);
  if (host.empty()) throw std::invalid_argument{R"(heddle: the console needs an address; "0.0.0.0" means every one)"};
  const bool needs_brackets = host.contains(':') && !host.starts_with('[');
  return tcp_listener::bind(fmt::format(fmt::runtime(needs_brackets ? "[{}]:{}" : "{}:{}"), host, options.port));
}

/// Closing with bytes unread resets the connection, which can destroy the reply before the client has read it.
/// This stands in for `serve`'s lingering, and gives a client that is still sending all of `time_to_leave`.
task<> wait_until_gone(tcp_stream& client) {
  client.shutdown_write();
  std::array<char, 4096> ignored{};
  while (co_await client.read_some(ignored) != 0) {
  }
}

}  // namespace

/// The loop does nothing but read, check and write. Answers are made on blocking pools, which the watchdog leaves be.
class console::server {
 public:
  server(const console_options& options, tcp_listener listener)
      : address{listener.local_address()}, rules{options, address} {
    site_.is_on_loopback = rules.is_on_loopback();
    // The threads start now: a process in trouble may be unable to start one.
    readings_.post([] {});
    dumps_.post([] {});
    spawn(connections_,
          serve(connections_, std::move(listener), [this](tcp_stream client) { return converse(std::move(client)); },
                {.name = "console.request", .max_connections = max_console_connections, .linger_timeout = {}}));
  }

  const socket_address address;
  const detail::web::access_rules rules;

 private:
  /// One request to a connection, so that an idle client holds nothing.
  task<> converse(tcp_stream client) {
    try {
      const std::string bytes = co_await respond(client);
      co_await with_timeout(time_to_take_reply, client.write_all(bytes));
      co_await with_timeout(time_to_leave, wait_until_gone(client));
    } catch (const timed_out&) {  // A client that dawdles or vanishes is no error of the host's.
    } catch (const std::system_error&) {
    }
  }

  task<std::string> respond(tcp_stream& client) {
    buffered_reader reader{client};
    std::optional<httplib::Request> request;
    reply answer;
    const auto refuse = [&](int status, std::string_view why) {
      answer = {.body = fmt::format("{}\n", why), .status = status};
    };
    try {
      request = co_await with_timeout(time_to_ask, codec_.read(reader));
      if (!request) co_return "";
      rules.check(*request);
      const detail::web::route& found = detail::web::route_for(*request);
      const auto work = [&] { return found.answer(site_, *request); };
      answer = co_await on(found.is_slow ? dumps_ : readings_, work, {.when_full = when_full::fail});
    } catch (const http_error& error) {
      refuse(error.status, error.what());
    } catch (const timed_out&) {
      refuse(408, fmt::format("the request took more than {} s to arrive", time_to_ask.count()));
    } catch (const queue_full&) {
      refuse(429, fmt::format("{} dumps are waiting already; ask again later", max_waiting_dumps));
    } catch (const cancelled&) {
      throw;
    } catch (const std::exception& error) {
      refuse(500, error.what());
    }
    co_return codec_.format(std::move(answer), request && request->method == "HEAD");
  }

  // Each member is stopped before those above it, which it uses.
  detail::web::site site_;
  detail::web::http_codec codec_;
  blocking_pool readings_{fmt::format("{}-readings", own_name), {.max_threads = 1, .max_queued = 0}};
  blocking_pool dumps_{fmt::format("{}-dumps", own_name), {.max_threads = 1, .max_queued = max_waiting_dumps}};
  loop connections_{std::string{own_name}, {.backend = backend::epoll}};
};

console::console(const console_options& options) : server_{std::make_unique<server>(options, listen_for(options))} {}

console::~console() = default;

std::uint16_t console::port() const noexcept { return server_->address.port(); }

const std::string& console::token() const noexcept { return server_->rules.token(); }

std::string console::url() const {
  const std::string host = server_->address.host();
  const bool is_everywhere = host == "0.0.0.0" || host == "::";
  return fmt::format("http://{}/?{}",
                     is_everywhere ? fmt::format("localhost:{}", port()) : server_->address.to_string(),
                     httplib::detail::params_to_query_str({{"token", token()}}));
}

}  // namespace heddle
