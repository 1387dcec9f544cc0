// The compile row times this file against heddle_echo.cpp. It includes only the parts of Asio that it uses.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

asio::awaitable<void> echo(tcp::socket socket) {
  std::array<char, 1024> buffer{};
  for (;;) {
    const std::size_t size = co_await socket.async_read_some(asio::buffer(buffer), asio::use_awaitable);
    co_await asio::async_write(socket, asio::buffer(buffer, size), asio::use_awaitable);
  }
}

asio::awaitable<void> accept_for_ever(asio::io_context& io) {
  tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 7000}};
  for (;;) asio::co_spawn(io, echo(co_await acceptor.async_accept(asio::use_awaitable)), asio::detached);
}

}  // namespace

int main() {
  asio::io_context io{1};
  asio::co_spawn(io, accept_for_ever(io), asio::detached);
  io.run();
}
