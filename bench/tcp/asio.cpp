#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <utility>

#include "asio_types.hpp"
#include "tcp/echo.hpp"

namespace bench::asio_side {
namespace {

using asio::ip::tcp;
using tcp_socket = tcp::socket::rebind_executor<executor>::other;

// Re-arming one timer is far cheaper than racing each read against a wait with `||`.
template <std::size_t BufferSize>
coroutine echo_connection(tcp_socket socket) {
  socket.set_option(tcp::no_delay{true});
  steady_timer deadline{socket.get_executor()};
  std::array<char, BufferSize> buffer{};
  for (;;) {
    deadline.expires_after(read_timeout);
    deadline.async_wait([&socket](boost::system::error_code error) {
      if (!error) socket.cancel();
    });
    const auto [error, size] = co_await socket.async_read_some(asio::buffer(buffer), asio::as_tuple(asio::deferred));
    if (error) co_return;
    co_await asio::async_write(socket, asio::buffer(buffer, size), asio::deferred);
  }
}

}  // namespace

void echo_for(echo_shape shape, const report_port& listening) {
  const auto handle = shape.message_size > echo_buffer_size ? echo_connection<large_echo_buffer_size>
                                                            : echo_connection<echo_buffer_size>;
  asio::io_context context{one_thread};
  tcp::acceptor acceptor{context, {asio::ip::address_v4::loopback(), 0}};
  listening(acceptor.local_endpoint().port());
  for (std::size_t i = 0; i < shape.connections; ++i) {
    tcp_socket socket{context};
    acceptor.accept(socket);
    asio::co_spawn(context.get_executor(), handle(std::move(socket)), asio::detached);
  }
  context.run();
}

void echo(const report_port& listening) { echo_for({}, listening); }

}  // namespace bench::asio_side
