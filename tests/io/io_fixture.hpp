#pragma once

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/streams.hpp"
#include "support/support.hpp"
#include "support/temporary_folder.hpp"

#ifdef __has_feature
#define HEDDLE_SANITIZER(name) __has_feature(name##_sanitizer)
#else
#define HEDDLE_SANITIZER(name) 0
#endif

namespace heddle::io_tests {

using namespace heddle::testing;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

MATCHER_P2(IsFailure, code, words, "") {
  *result_listener << arg.what();
  return arg.code() == code && ::testing::Value(std::string{arg.what()}, HasSubstr(words));
}

/// Matches a callable that throws a `std::system_error` with this code, and these words in its message.
inline auto FailsWith(std::errc code, const std::string& words) {
  return ::testing::Throws<std::system_error>(IsFailure(code, words));
}

template <class Condition>
void wait_until(Condition holds) {
  ASSERT_TRUE(eventually(holds));
}

// Taking a stall's backtrace opens files for a moment, which would upset the count on a loaded machine.
inline const bool are_stalls_ignored = (set_stall_threshold(std::chrono::hours::max()), true);

/// Pipes are left out: Heddle makes none, and UBSan opens one for a moment, on any thread, to probe an address.
inline std::ptrdiff_t open_descriptor_count() {
  std::ptrdiff_t count = 0;
  for (const auto& descriptor : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    std::error_code is_closed;
    const std::string target = std::filesystem::read_symlink(descriptor.path(), is_closed).string();
    if (!is_closed && !target.starts_with("pipe:")) ++count;
  }
  return count;
}

/// Bytes in which a gap, a repeat or a swap shows.
inline std::string pattern(std::size_t size) {
  std::string bytes(size, '\0');
  char* byte = bytes.data();
  for (std::size_t index = 0; index < size; ++index) byte[index] = static_cast<char>(index % 251 + index / 251);
  return bytes;
}

inline task<std::string> read_text(stream_socket& stream) {
  std::array<char, 256> buffer{};
  co_return std::string{buffer.data(), co_await stream.read_some(buffer)};
}

inline task<> write_and_finish(stream_socket& stream, std::string_view data) {
  co_await stream.write_all(data);
  stream.shutdown_write();
}

class io_fixture : public ::testing::Test {
 protected:
  /// Far more than a connection with small buffers can hold.
  static constexpr std::size_t large = std::size_t{2} << 20;

  // Not templates: each kind of work would be compiled again for each test.
  void run(task<> work) { block_on(io, std::move(work)); }
  std::string read(stream_socket& stream) { return block_on(io, read_text(stream)); }
  void write(stream_socket& stream, std::string_view text) { run(stream.write_all(text)); }
  tcp_stream connect(const socket_address& address) { return block_on(io, tcp_stream::connect(address)); }

  /// A client and its server.
  std::pair<tcp_stream, tcp_stream> connected_pair(std::string_view address = "127.0.0.1:0") {
    tcp_listener listener = tcp_listener::bind(address);
    listener.set_receive_buffer_size(64 * 1024);
    tcp_stream client = connect(listener.local_address());
    client.set_send_buffer_size(64 * 1024);
    return {std::move(client), block_on(io, listener.accept())};
  }

  /// Spawns `work`, and returns once it is waiting.
  template <class T>
  join_handle<T> start(task<T> work) {
    join_handle<T> handle = spawn(io, std::move(work));
    quiesce(io);
    return handle;
  }

  loop io{"io"};
};

}  // namespace heddle::io_tests
