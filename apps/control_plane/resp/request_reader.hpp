#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace control_plane::resp {

inline constexpr std::size_t max_request_bytes = std::size_t{32} << 20;
inline constexpr std::size_t max_inline_bytes = std::size_t{64} << 10;
inline constexpr std::size_t max_arguments = std::size_t{1} << 16;

/// A command's name and then its arguments. Never empty.
using request = std::span<const std::string_view>;

/// The input is malformed or too large. Nothing after it can be trusted to start a request.
class protocol_error : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Cuts a byte stream into requests, RESP arrays or inline, without copying them. It resumes where it stopped, so its
/// time is linear however the input is split, and its memory follows what has arrived, not what was declared.
class request_reader {
 public:
  /// Room for the next read. Ends the life of the text of every request returned so far.
  std::span<char> space();

  /// Notes that `count` bytes were put into `space()`.
  void commit(std::size_t count) { end_ += count; }

  /// The next whole request, if it has arrived. The list lives until the next call and its text until `space()`.
  std::optional<request> next();

  /// Whether part of a request is left over, once `next()` has returned nothing.
  [[nodiscard]] bool mid_request() const;

 private:
  struct extent {
    std::size_t offset;
    std::size_t size;
  };

  [[nodiscard]] std::string_view pending() const { return {buffer_.get() + start_, end_ - start_}; }
  bool parse_array();
  bool parse_inline();
  std::optional<long long> parse_length(std::string_view kind);

  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t start_ = 0;  // Where the current request begins.
  std::size_t end_ = 0;

  // Progress within the current request. Offsets count from start_, so they survive a move of the buffer.
  std::size_t parsed_ = 0;
  std::size_t declared_arguments_ = 0;
  std::vector<extent> extents_;

  std::vector<std::string_view> arguments_;
};

}  // namespace control_plane::resp
