#include "io/lingering_close.hpp"

#include <array>
#include <cstddef>
#include <system_error>
#include <utility>

#include <heddle/core/sleep.hpp>
#include <heddle/flow/when_any.hpp>

#include "driver/socket_calls.hpp"
#include "io/growing_pause.hpp"

namespace heddle::detail {
namespace {

using discard_buffer = std::array<char, 4096>;

/// A connection that empties its receive queue as it closes.
struct closing_connection {
  explicit closing_connection(stream_socket connection) noexcept : stream{std::move(connection)} {}
  closing_connection(closing_connection&&) noexcept = default;

  ~closing_connection() {
    constexpr int most_reads = 256;  // A peer that keeps sending must not hold the thread.
    const int socket = stream.native_handle();
    if (socket < 0) return;
    discard_buffer bin;
    for (int reads = 0; reads < most_reads; ++reads) {
      if (socket_calls::current().receive(socket, bin.data(), bin.size()) <= 0) break;
    }
  }

  stream_socket stream;
};

task<> discard_until_delivered(closing_connection connection, clock::time_point deadline) {
  stream_socket& stream = connection.stream;
  discard_buffer bin;
  growing_pause pause;  // No event tells of an acknowledgement.
  try {
    for (time_span quiet = pause.next(); clock::now() < deadline;) {
      [[maybe_unused]] const auto [received, paused] = co_await when_any(stream.read_some(bin), sleep_for(quiet));
      if (received == std::size_t{0}) break;
      if (received) continue;
      // The end of the stream counts as a byte, and a peer that has vanished never acknowledges it.
      if (socket_calls::current().unacknowledged(stream.native_handle()) <= 1) break;
      quiet = pause.next();
    }
  } catch (const std::system_error&) {  // The connection is broken, so nothing is left to deliver.
  }
}

}  // namespace

task<> close_lingering(stream_socket connection, time_span limit) {
  return discard_until_delivered(closing_connection{std::move(connection)}, limit.after(clock::now()));
}

}  // namespace heddle::detail
