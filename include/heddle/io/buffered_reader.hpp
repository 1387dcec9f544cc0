#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <heddle/core/task.hpp>
#include <heddle/io/bytes.hpp>
#include <heddle/io/stream_socket.hpp>

namespace heddle {

/// Reads lines and records from a stream, for one task at a time. A call consumes bytes only as it returns them: after
/// a cancellation, a timeout or an error they are all still in `buffered()`, and the next call starts with them.
///
/// A record over its limit is `std::errc::message_size`; a stream that ends inside one is `std::errc::no_message`.
/// While `serve` drains, a record that has begun is waited for.
class buffered_reader {
 public:
  static constexpr std::size_t default_limit = std::size_t{64} * 1024;

  /// `stream` must stay where it is while the reader is in use.
  explicit buffered_reader(stream_socket& stream) noexcept : stream_{&stream} {}

  /// The text before the next `delimiter`, which is consumed too; nothing if the stream ends between records. `limit`
  /// bounds the text's length.
  task<std::optional<std::string>> read_until(std::string_view delimiter, std::size_t limit = default_limit);

  /// Like `read_until`, for lines that end in "\n" or "\r\n". The stream's last line needs no ending.
  task<std::optional<std::string>> read_line(std::size_t limit = default_limit);

  /// The next `count` bytes. Memory grows with the bytes that arrive, not with `count`.
  task<std::string> read_exactly(std::size_t count);
  task<> read_exactly(mutable_bytes destination);

  /// As `stream_socket::read_some`, starting with what is buffered.
  task<std::size_t> read_some(mutable_bytes destination);

  /// For parsing in place: `fill` waits for more bytes and gives false at the end of the stream, `buffered` shows them
  /// until the next call, and `consume` drops some from the front.
  task<bool> fill();
  [[nodiscard]] std::string_view buffered() const noexcept { return {storage_.data() + begin_, end_ - begin_}; }
  void consume(std::size_t count);

 private:
  class turn;

  task<std::optional<std::string>> read_record(std::string delimiter, std::size_t limit, bool is_line);
  task<> fill_to(std::size_t count);
  detail::read_operation read_more(read_position if_empty = read_position::unknown);
  bool keep(std::size_t received) noexcept;
  [[noreturn]] void fail(std::errc code, const std::string& cause) const;

  stream_socket* stream_;
  std::string storage_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool in_use_ = false;
};

}  // namespace heddle
