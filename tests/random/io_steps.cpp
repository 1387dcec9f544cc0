#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "random/impatience.hpp"

namespace heddle::random_programs {
namespace {

/// Bytes in which a gap, a repeat or a swap shows.
std::string_view traffic() {
  static const std::string bytes = [] {
    std::string made(100'000, '\0');
    dice luck{0};
    for (char& byte : made) byte = static_cast<char>(luck.below(256));
    return made;
  }();
  return bytes;
}

task<> write_bytes(place here, tcp_stream& stream, std::string_view data, bool ends_stream) {
  while (stream.bytes_written() < data.size()) {
    const std::size_t goal = here.luck.between(stream.bytes_written() + 1, data.size());
    co_await impatiently<bool>(here.luck.split(), [&]() -> task<bool> {
      co_await stream.write_all(data.substr(0, goal).substr(stream.bytes_written()));
      co_return true;
    });
    here.expect(stream.bytes_written() == goal, "write_all ended before its last byte");
    here.expect_home();
  }
  if (ends_stream) stream.shutdown_write();
}

task<> read_bytes(place here, tcp_stream& stream, std::string_view expected, bool ends_stream) {
  while (ends_stream || !expected.empty()) {
    // A new buffer each time, so that AddressSanitizer sees a cancelled read's late write.
    std::vector<char> buffer(here.luck.between(1, std::max<std::size_t>(expected.size(), 1)));
    const std::size_t count =
        co_await impatiently<std::size_t>(here.luck.split(), [&] { return stream.read_some(buffer); });
    here.expect_home();
    if (count == 0) co_return here.expect(expected.empty(), "a stream ended early");
    if (!expected.starts_with({buffer.data(), count})) {
      here.expect(false, "bytes were lost, repeated or changed");
      throw std::runtime_error{"the stream is out of step"};
    }
    expected.remove_prefix(count);
  }
}

}  // namespace

task<> stream_bytes(place& here) {
  tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
  auto [server, client] =
      co_await when_all(impatiently<tcp_stream>(here.luck.split(), [&] { return listener.accept(); }),
                        tcp_stream::connect(listener.local_address()));
  const std::string_view data = traffic().substr(0, here.luck.between(2, here.luck.one_of({10, 3000, 100'000})));
  if (here.luck.one_in(2)) client.set_send_buffer_size(4096);

  // A byte left unread makes the close a reset. Orderly closes would use up the ports in a long run.
  const bool ends_stream = here.luck.one_in(8);
  const std::string_view expected = data.substr(0, ends_stream ? data.size() : data.size() - 1);
  tcp_stream& writer = client;
  tcp_stream reader = std::move(server);
  crew parties{here};
  parties.add([&](const place& there) { return write_bytes(there, writer, data, ends_stream); });
  parties.add([&](const place& there) { return read_bytes(there, reader, expected, ends_stream); });
  co_await parties.run();
}

}  // namespace heddle::random_programs
