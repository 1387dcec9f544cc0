#include <heddle/heddle.hpp>

#include <string>
#include <utility>

int main() {
  heddle::loop io{"io"};
  auto listener = heddle::tcp_listener::bind("127.0.0.1:0");
  const heddle::socket_address address = listener.local_address();
  const auto greet = [](heddle::tcp_stream client) -> heddle::task<> { co_await client.write_all("hello\n"); };
  heddle::spawn(io, heddle::serve(io, std::move(listener), greet));
  return heddle::block_on(io, [&]() -> heddle::task<int> {
    heddle::tcp_stream server = co_await heddle::tcp_stream::connect(address);
    heddle::buffered_reader lines{server};
    const auto line = co_await lines.read_line();
    co_return line == "hello" ? 0 : 1;
  });
}
