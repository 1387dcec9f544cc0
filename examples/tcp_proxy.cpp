// A TCP proxy with half-close, an idle timeout, a cap on connections and a graceful drain. It runs its own upstream
// server and clients, and sends itself SIGTERM in the middle of a conversation.

#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <iostream>
#include <string>
#include <system_error>
#include <utility>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;

namespace {

struct proxy_settings {
  std::string upstream;
  heddle::time_span idle_timeout;
  heddle::event* draining = nullptr;
};

// snippet: relay
heddle::task<> copy(heddle::tcp_stream& from, heddle::tcp_stream& to, heddle::scope& both_ways) {
  std::array<char, 16384> buffer{};
  try {
    while (const std::size_t size = co_await from.read_some(buffer)) co_await to.write_all({buffer.data(), size});
    to.shutdown_write();  // The other direction goes on.
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::timed_out) throw;  // Idling out is no fault; anything else goes to on_error.
    both_ways.cancel();
  }
}

heddle::task<> relay(heddle::tcp_stream client, const proxy_settings& settings) {
  heddle::tcp_stream server = co_await heddle::with_timeout(30s, heddle::tcp_stream::connect(settings.upstream));
  client.set_idle_timeout(settings.idle_timeout);
  server.set_idle_timeout(settings.idle_timeout);
  co_await heddle::with_scope([&](heddle::scope& both_ways) {
    both_ways.spawn(copy(client, server, both_ways));
    both_ways.spawn(copy(server, client, both_ways));
  });
}
// end snippet

heddle::task<> run_proxy(heddle::loop_pool& shards, heddle::tcp_listener listener, proxy_settings settings,
                         heddle::signal_set& stop) {
  const auto handler = [&](heddle::tcp_stream client) { return relay(std::move(client), settings); };
  const heddle::serve_options options{
      .name = "proxy.relay", .max_connections = 1000, .drain_timeout = 60s, .draining = settings.draining};
  co_await heddle::when_any(heddle::serve(shards, std::move(listener), handler, options), stop.next());
}

// The rest is the demonstration.

/// Greets, and answers only when the request has ended, so it works only if a half-close gets through.
heddle::task<> count_bytes(heddle::tcp_stream client) {
  co_await client.write_all("ready\n");
  std::array<char, 4096> buffer{};
  while (co_await client.read_some(buffer) != 0) {
  }
  const std::string answer = std::to_string(client.bytes_read()) + "\n";
  co_await client.write_all(answer);
}

heddle::task<bool> is_dropped_when_idle(heddle::socket_address proxy) {
  heddle::tcp_stream stream = co_await heddle::tcp_stream::connect(proxy);
  heddle::buffered_reader replies{stream};
  while (const auto line = co_await replies.read_line()) {
    if (*line != "ready" && *line != "0") co_return false;
  }
  co_return true;
}

heddle::task<bool> finishes_during_drain(heddle::socket_address proxy, heddle::event& draining) {
  heddle::tcp_stream stream = co_await heddle::tcp_stream::connect(proxy);
  heddle::buffered_reader replies{stream};
  co_await replies.read_line();
  kill(getpid(), SIGTERM);  // Not `raise`, which aims at this thread, where signals are blocked.
  co_await draining.wait();
  const std::string request(1'000'000, 'x');
  co_await stream.write_all(request);
  stream.shutdown_write();
  co_return co_await replies.read_line() == "1000000";
}

heddle::task<bool> demonstrate(heddle::loop_pool& shards, std::string upstream) {
  heddle::signal_set stop_impatient{SIGTERM};
  heddle::signal_set stop_patient{SIGTERM};
  heddle::event draining;
  auto impatient = heddle::tcp_listener::bind("127.0.0.1:0");
  auto patient = heddle::tcp_listener::bind("127.0.0.1:0");
  auto clients = [&, idle = impatient.local_address(), busy = patient.local_address()]() -> heddle::task<bool> {
    const bool was_dropped = co_await is_dropped_when_idle(idle);
    const bool has_finished = co_await finishes_during_drain(busy, draining);
    std::cout << std::boolalpha << "idle connection dropped: " << was_dropped << '\n'
              << "conversation finished after SIGTERM: " << has_finished << '\n';
    co_return was_dropped&& has_finished;
  };
  const proxy_settings brief{upstream, 20ms};
  const proxy_settings lasting{upstream, 5min, &draining};
  co_return std::get<0>(co_await heddle::when_all(clients,
                                                  run_proxy(shards, std::move(impatient), brief, stop_impatient),
                                                  run_proxy(shards, std::move(patient), lasting, stop_patient)));
}

}  // namespace

int main() {
  heddle::loop_pool shards{"proxy", 2};
  const heddle::loop io{"upstream"};
  auto listener = heddle::tcp_listener::bind("127.0.0.1:0");
  const std::string upstream = "127.0.0.1:" + std::to_string(listener.port());
  heddle::spawn(io, heddle::serve(io, std::move(listener), count_bytes));
  return heddle::block_on(io, demonstrate(shards, upstream)) ? 0 : 1;
}
