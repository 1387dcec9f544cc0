#include <format>
#include <print>

#include <heddle/heddle.hpp>

#include <heddle/console.hpp>

int main() {
  // snippet: start
  const heddle::console console{{.port = 0}};  // Port 0 picks a free one.
  std::println("dashboard at {}", console.url());
  // end snippet

  heddle::loop io{"io"};
  const std::string status = heddle::block_on(io, [&]() -> heddle::task<std::string> {
    auto probe = co_await heddle::tcp_stream::connect(std::format("127.0.0.1:{}", console.port()));
    co_await probe.write_all(std::string_view{"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"});
    heddle::buffered_reader reply{probe};
    co_return (co_await reply.read_line()).value_or("no reply");
  });
  std::println("/healthz: {}", status);
  return status.starts_with("HTTP/1.1 ") ? 0 : 1;
}
