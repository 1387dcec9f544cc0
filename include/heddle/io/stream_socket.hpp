#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <heddle/core/clock.hpp>
#include <heddle/core/task.hpp>
#include <heddle/io/bytes.hpp>
#include <heddle/io/socket_handle.hpp>

namespace heddle {

/// A connection, TCP or Unix. It takes one reader and one writer at a time, which may be on different executors; a
/// second of either gets `std::logic_error`.
class stream_socket : public socket_handle {
 public:
  stream_socket() noexcept = default;
  explicit stream_socket(detail::socket_pin state) noexcept : socket_handle{std::move(state)} {}

  /// Waits for at least one byte and gives the count, or 0 at the end of the stream. `buffer` may not be empty. A
  /// cancelled read has taken nothing, and has done with the buffer. `position` matters only while `serve` drains.
  detail::read_operation read_some(mutable_bytes buffer, read_position position = read_position::unknown);

  /// Like `read_some`, but gives nothing instead of waiting.
  [[nodiscard]] std::optional<std::size_t> try_read(mutable_bytes buffer);

  /// Waits until the kernel has taken every byte. Cancelled on the way, it throws `write_cancelled`.
  detail::write_operation write_all(const_bytes data);

  /// Writes the pieces one after another, gathered into as few system calls as can be. The first twelve are spelled
  /// out because a literal that passed through a parameter pack could no longer be told from an array.
  template <std::convertible_to<const_bytes>... More>
  task<> write_all(const_bytes a, const_bytes b, const_bytes c = {}, const_bytes d = {}, const_bytes e = {},
                   const_bytes f = {}, const_bytes g = {}, const_bytes h = {}, const_bytes i = {}, const_bytes j = {},
                   const_bytes k = {}, const_bytes l = {}, More&&... more) {
    const const_bytes pieces[]{a, b, c, d, e, f, g, h, i, j, k, l, const_bytes(more)...};
    return write_gathered(pieces);
  }
  template <class Range>
    requires(!detail::byte_range<Range>) && requires(Range& pieces) { const_bytes(*std::begin(pieces)); }
  task<> write_all(Range&& pieces) {
    return write_gathered(std::vector<const_bytes>(std::begin(pieces), std::end(pieces)));
  }

  /// The peer sees the end of the stream after what has been written. Reading goes on.
  void shutdown_write();

  /// An operation that starts from now on fails with `std::errc::timed_out` once it has waited this long with no byte
  /// moving in either direction. The stream stays usable. Zero, the default, turns it off.
  void set_idle_timeout(time_span limit);

  /// Known even after the connection has closed.
  [[nodiscard]] const socket_address& peer() const;

  /// Totals so far, from any thread. They include the part that a cancelled, timed-out or failed write sent.
  [[nodiscard]] std::uint64_t bytes_read() const;
  [[nodiscard]] std::uint64_t bytes_written() const;

 private:
  task<> write_gathered(std::span<const const_bytes> pieces);
};

}  // namespace heddle
