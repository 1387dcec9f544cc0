#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "asio/asio_fixture.hpp"

namespace heddle::testing {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using tls_stream = net::ssl::stream<tcp::socket&>;

/// Needs no certificate.
net::ssl::context anonymous_tls() {
  net::ssl::context tls{net::ssl::context::tlsv12};
  EXPECT_EQ(SSL_CTX_set_cipher_list(tls.native_handle(), "AECDH-AES128-SHA:@SECLEVEL=0"), 1);
  return tls;
}

net::awaitable<void> echo_over_tls(tls_stream& stream, std::size_t size) {
  co_await stream.async_handshake(tls_stream::server, net::use_awaitable);
  std::string text(size, '\0');
  co_await net::async_read(stream, net::buffer(text), net::use_awaitable);
  co_await net::async_write(stream, net::buffer(text), net::use_awaitable);
}

task<std::string> ask_over_tls(tls_stream& stream, std::string question) {
  co_await stream.async_handshake(tls_stream::client, use_task);
  std::string answer(question.size(), '\0');
  EXPECT_THROW(co_await with_timeout(1ms, net::async_read(stream, net::buffer(answer), use_task)), timed_out);
  co_await net::async_write(stream, net::buffer(question), use_task);
  co_await net::async_read(stream, net::buffer(answer), use_task);
  co_return answer;
}

TEST(asio_web, a_tls_stream_carries_data_and_survives_a_timed_out_read) {
  net::ssl::context tls = anonymous_tls();
  const loop io{"io"};
  const pool cpu{"cpu", {.threads = 2}};
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += std::to_string(i);
  for (const executor& where : {executor{io}, executor{cpu}}) {
    socket_pair ends{asio_executor(where)};
    tls_stream client{ends.near, tls};
    tls_stream server{ends.far, tls};
    auto serving = spawn(where, to_task(echo_over_tls(server, text.size())));
    EXPECT_EQ(block_on(where, ask_over_tls(client, text)), text);
    serving.get();
  }
}

struct http_reader {
  explicit http_reader(tcp::socket socket) : stream{std::move(socket)} {}

  beast::tcp_stream stream;
  beast::flat_buffer buffer;
  http::request<http::string_body> request;
};

TEST(asio_web, beast_with_callbacks_in_a_strand_reads_a_request_and_keeps_its_own_time_limit) {
  const loop io{"io"};
  socket_pair ends{net::make_strand(asio_executor(io))};
  http_reader server{std::move(ends.far)};
  const auto read_within = [&](clock::duration limit) {
    std::promise<error_code> ended;
    auto error = ended.get_future();
    net::post(server.stream.get_executor(), [&] {
      server.stream.expires_after(limit);
      server.request = {};
      http::async_read(server.stream, server.buffer, server.request,
                       [&, ended = std::move(ended)](error_code outcome, std::size_t /*size*/) mutable {
                         EXPECT_TRUE(io.is_current());
                         ended.set_value(outcome);
                       });
    });
    return error.get();
  };
  net::write(ends.near, net::buffer(std::string_view{"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello"}));
  EXPECT_EQ(read_within(1h), error_code{});
  EXPECT_EQ(server.request.body(), "hello");
  EXPECT_EQ(read_within(1ms), beast::error::timeout);
  flush(io);
}

TEST(asio_web, a_timeout_reaches_through_the_layers_of_a_beast_read) {
  const loop io{"io"};
  socket_pair ends{asio_executor(io)};
  http_reader server{std::move(ends.far)};
  server.stream.expires_after(1h);
  EXPECT_THROW(
      block_on(io, with_timeout(1ms, http::async_read(server.stream, server.buffer, server.request, use_task))),
      timed_out);
  flush(io);
}

}  // namespace
}  // namespace heddle::testing
