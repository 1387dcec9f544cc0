// An echo server that drains on SIGTERM or SIGINT. Its own client sends one line and then that signal.

#include <array>
#include <chrono>
#include <csignal>
#include <iostream>
#include <string>
#include <utility>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;

namespace {

// snippet: server
heddle::task<> echo(heddle::tcp_stream client) {
  client.set_idle_timeout(60s);
  std::array<char, 4096> buffer{};
  while (const std::size_t size = co_await client.read_some(buffer)) {
    co_await client.write_all({buffer.data(), size});
  }
}

heddle::task<> serve_until_told(heddle::loop_pool& shards, heddle::tcp_listener listener, heddle::signal_set& stop) {
  const heddle::serve_options options{.max_connections = 10'000, .drain_timeout = 5s, .drain_ends_reads = true};
  co_await heddle::when_any(heddle::serve(shards, std::move(listener), echo, options), stop.next());
}
// end snippet

// snippet: client
heddle::task<std::string> ask(std::string address, std::string question) {
  heddle::tcp_stream server = co_await heddle::tcp_stream::connect(address);
  co_await server.write_all(question, "\r\n");
  heddle::buffered_reader replies{server};
  const auto reply = co_await heddle::with_timeout(30s, replies.read_line());
  co_return reply.value_or("(no reply)");
}
// end snippet

}  // namespace

int main() {
  heddle::signal_set stop{SIGTERM, SIGINT};
  heddle::loop_pool shards{"net", 2};
  auto listener = heddle::tcp_listener::bind("127.0.0.1:0");
  const std::string address = "localhost:" + std::to_string(listener.port());
  auto server = heddle::spawn(shards[0], serve_until_told(shards, std::move(listener), stop));

  const std::string reply = heddle::block_on(shards[1], ask(address, "hello"));
  std::cout << address << " answered " << reply << '\n';
  std::raise(SIGTERM);
  server.get();
  return reply == "hello" ? 0 : 1;
}
