// The compile row times this file against asio_echo.cpp.
#include <heddle/heddle.hpp>

#include <array>
#include <string_view>

namespace {

heddle::task<> echo(heddle::tcp_stream stream) {
  std::array<char, 1024> buffer{};
  while (const std::size_t size = co_await stream.read_some(buffer)) {
    co_await stream.write_all(std::string_view{buffer.data(), size});
  }
}

heddle::task<> accept_for_ever(heddle::loop& io) {
  auto listener = heddle::tcp_listener::bind("127.0.0.1:7000");
  for (;;) heddle::spawn(io, echo(co_await listener.accept()));
}

}  // namespace

int main() {
  heddle::loop io{"io"};
  heddle::block_on(io, accept_for_ever(io));
}
