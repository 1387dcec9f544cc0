// A WebSocket echo server in ordinary Asio coroutines, hosted on a loop, and a Heddle task that talks to it.
// With --serve it then goes on serving until SIGINT or SIGTERM.
#include <csignal>
#include <iostream>
#include <string>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <heddle/asio.hpp>

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using namespace std::chrono_literals;
using websocket = beast::websocket::stream<tcp::socket, false>;  // No compression.

asio::awaitable<void> echo(websocket client) {
  client.set_option(beast::websocket::stream_base::timeout::suggested(beast::role_type::server));
  co_await client.async_accept(asio::use_awaitable);
  for (beast::flat_buffer message;; message.clear()) {
    co_await client.async_read(message, asio::use_awaitable);
    client.text(client.got_text());
    co_await client.async_write(message.data(), asio::use_awaitable);
  }
}

asio::awaitable<void> accept_clients(tcp::acceptor acceptor) {
  for (asio::steady_timer pause{acceptor.get_executor()};;) {
    auto [error, socket] = co_await acceptor.async_accept(asio::as_tuple(asio::use_awaitable));
    if (error) {
      pause.expires_after(100ms);  // Most likely out of descriptors.
      co_await pause.async_wait(asio::use_awaitable);
    } else {
      asio::co_spawn(acceptor.get_executor(), echo(websocket{std::move(socket)}), asio::detached);
    }
  }
}

heddle::task<std::string> ask(tcp::endpoint address, std::string question) {
  websocket server{heddle::asio_executor(heddle::executor::current())};
  co_await server.next_layer().async_connect(address, heddle::use_task);
  co_await server.async_handshake("localhost", "/", heddle::use_task);
  co_await server.async_write(asio::buffer(question), heddle::use_task);
  std::string answer;
  auto buffer = asio::dynamic_buffer(answer);
  co_await server.async_read(buffer, heddle::use_task);
  co_await server.async_close(beast::websocket::close_code::normal, heddle::use_task);
  co_return answer;
}

}  // namespace

int main(int count, char** arguments) {
  const bool serves_on = count == 2 && std::string_view{arguments[1]} == "--serve";
  if (count > 1 && !serves_on) {
    std::cerr << "websocket_echo: the only option is --serve\n";
    return 1;
  }

  heddle::signal_set stop{SIGTERM, SIGINT};
  const heddle::loop io{"io"};
  const auto where = heddle::asio_executor(io, "websocket");
  tcp::acceptor acceptor{where, {asio::ip::address_v4::loopback(), 0}};
  const tcp::endpoint address = acceptor.local_endpoint();
  asio::co_spawn(where, accept_clients(std::move(acceptor)), asio::detached);

  const std::string answer = heddle::block_on(io, heddle::with_timeout(1min, ask(address, "hello")));
  std::cout << "ws://" << address << "/ answered " << answer << '\n' << std::flush;
  if (serves_on) heddle::block_on(io, stop.next());
  return answer == "hello" ? 0 : 1;
}
