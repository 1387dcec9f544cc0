// An HTTPS server that answers each request with the SHA-256 of its body. Beast and TLS run on a loop, and the hashing
// on a pool. It prints its address, and ends at SIGINT or SIGTERM.
#include <openssl/sha.h>

#include <array>
#include <charconv>
#include <csignal>
#include <format>
#include <iostream>
#include <span>
#include <string>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include <heddle/asio.hpp>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using heddle::use_task;
using namespace std::chrono_literals;
using tls_stream = asio::ssl::stream<tcp::socket>;

std::string sha256_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::string hex;
  for (const unsigned char byte : digest) hex += std::format("{:02x}", byte);
  return hex + '\n';
}

// snippet: session
heddle::task<> answer_requests(tls_stream& client, heddle::executor cpu) {
  co_await heddle::with_timeout(30s, client.async_handshake(tls_stream::server, use_task));
  boost::beast::flat_buffer buffer;
  for (bool keeps_alive = true; keeps_alive;) {
    http::request<http::string_body> request;
    co_await heddle::with_timeout(30s, http::async_read(client, buffer, request, use_task));
    keeps_alive = request.keep_alive();

    http::response<http::string_body> response{http::status::ok, request.version()};
    response.body() = co_await heddle::on(cpu, [&] { return sha256_of(request.body()); }, {.name = "sha256"});
    response.set(http::field::content_type, "text/plain");
    response.keep_alive(keeps_alive);
    response.prepare_payload();
    if (request.method() == http::verb::head) response.body().clear();
    co_await heddle::with_timeout(30s, http::async_write(client, response, use_task));
  }
  co_await heddle::with_timeout(30s, client.async_shutdown(use_task));
}
// end snippet

/// A client that leaves, stalls or talks nonsense loses its connection, and no other is touched.
heddle::task<> serve_client(tls_stream client, heddle::executor cpu) {
  try {
    client.next_layer().set_option(tcp::no_delay{true});
    co_await answer_requests(client, cpu);
  } catch (const boost::system::system_error&) {
  } catch (const heddle::timed_out&) {
  }
}

heddle::task<> accept_clients(tcp::acceptor& acceptor, asio::ssl::context& tls, heddle::executor cpu) {
  co_await heddle::with_scope([&](heddle::scope& clients) -> heddle::task<> {
    for (;;) {
      auto [error, socket] = co_await acceptor.async_accept(asio::as_tuple(use_task));
      if (error) {
        co_await heddle::sleep_for(100ms);  // Most likely out of descriptors.
      } else {
        clients.spawn(serve_client({std::move(socket), tls}, cpu), {.name = "https.client"});
      }
    }
  });
}

std::uint16_t port_from(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc{} || end != text.end()) throw std::invalid_argument{"the port must be from 0 to 65535"};
  return port;
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 4) throw std::invalid_argument{"give a certificate file, a key file and a port, or 0 for any"};
  asio::ssl::context tls{asio::ssl::context::tls_server};
  tls.use_certificate_chain_file(arguments[1]);
  tls.use_private_key_file(arguments[2], asio::ssl::context::pem);

  heddle::signal_set stop{SIGTERM, SIGINT};
  const heddle::pool cpu{"cpu"};
  const heddle::loop io{"io"};
  tcp::acceptor acceptor{heddle::asio_executor(io), {asio::ip::address_v4::loopback(), port_from(arguments[3])}};
  std::cout << "https://" << acceptor.local_endpoint() << "/\n" << std::flush;
  heddle::block_on(io, heddle::when_any(accept_clients(acceptor, tls, cpu), stop.next()));
  std::cout << heddle::to_table(heddle::snapshot());
} catch (const std::exception& error) {
  std::cerr << "https_server: " << error.what() << '\n';
  return 1;
}
