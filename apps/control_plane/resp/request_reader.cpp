#include "resp/request_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "resp/reply_writer.hpp"
#include "resp/words.hpp"

namespace control_plane::resp {
namespace {

constexpr std::size_t least_capacity = std::size_t{16} << 10;
constexpr std::size_t streaming_capacity = std::size_t{256} << 10;
constexpr std::size_t most_idle_capacity = std::size_t{2} << 20;
constexpr std::size_t max_length_line = 32;

}  // namespace

std::span<char> request_reader::space() {
  const std::string_view kept = pending();
  std::size_t wanted = std::max(capacity_, least_capacity);
  if (kept.empty() && capacity_ > most_idle_capacity) {
    wanted = least_capacity;
  } else if (capacity_ > 0 && end_ == capacity_ && (capacity_ < streaming_capacity || kept.size() > capacity_ / 2)) {
    wanted = capacity_ * 2;  // The last read was cut short by the buffer.
  }

  if (wanted != capacity_) {
    auto resized = std::make_unique_for_overwrite<char[]>(wanted);
    std::ranges::copy(kept, resized.get());
    buffer_ = std::move(resized);
    capacity_ = wanted;
  } else if (start_ > 0) {
    std::ranges::copy(kept, buffer_.get());
  }
  start_ = 0;
  end_ = kept.size();
  return {buffer_.get() + end_, capacity_ - end_};
}

std::optional<request> request_reader::next() {
  arguments_.clear();
  while (arguments_.empty()) {  // Blank lines and empty arrays ask for nothing.
    if (start_ == end_) return std::nullopt;
    if (!(buffer_[start_] == '*' ? parse_array() : parse_inline())) return std::nullopt;
    start_ += parsed_;
    parsed_ = 0;
  }
  return arguments_;
}

bool request_reader::mid_request() const { return !std::ranges::all_of(pending(), is_blank); }

bool request_reader::parse_array() {
  const std::string_view input = pending();
  if (parsed_ == 0) {
    const auto count = parse_length("multibulk");
    if (!count) return false;
    declared_arguments_ = static_cast<std::size_t>(std::max(*count, 0LL));
    if (declared_arguments_ > max_arguments) {
      throw protocol_error{
          fmt::format("invalid multibulk length: {} is over the limit of {} arguments", *count, max_arguments)};
    }
    extents_.clear();
  }

  while (extents_.size() < declared_arguments_) {
    const std::size_t header = parsed_;
    if (header == input.size()) return false;
    if (input[header] != '$') throw protocol_error{"expected '$', got " + quote(input.substr(header, 1))};
    const auto length = parse_length("bulk");
    if (!length) return false;
    if (*length < 0) throw protocol_error{fmt::format("invalid bulk length: {} is negative", *length)};

    const extent argument{parsed_, static_cast<std::size_t>(*length)};
    const std::size_t end = argument.offset + argument.size + 2;
    if (end > max_request_bytes) {
      throw protocol_error{fmt::format("invalid bulk length: {} makes the request larger than the limit of {} bytes",
                                       *length, max_request_bytes)};
    }
    if (end > input.size()) {
      parsed_ = header;  // Reading a header again costs at most max_length_line.
      return false;
    }
    if (input[end - 2] != '\r' || input[end - 1] != '\n') {
      throw protocol_error{fmt::format("expected CRLF after a bulk string of {} bytes", *length)};
    }
    extents_.push_back(argument);
    parsed_ = end;
  }

  for (const extent& argument : extents_) arguments_.emplace_back(input.data() + argument.offset, argument.size);
  return true;
}

// Consumes a line such as "*3\r\n" or "$5\r\n".
std::optional<long long> request_reader::parse_length(std::string_view kind) {
  const std::string_view line = pending().substr(parsed_ + 1, max_length_line);
  long long length = 0;
  const auto [digits_end, error] = std::from_chars(line.data(), line.data() + line.size(), length);
  const auto digits = static_cast<std::size_t>(digits_end - line.data());
  if (error == std::errc{} && line.substr(digits).starts_with("\r\n")) {
    parsed_ += digits + 3;
    return length;
  }

  const std::size_t newline = line.find('\n');
  if (newline == std::string_view::npos && line.size() < max_length_line) return std::nullopt;
  throw protocol_error{fmt::format("invalid {} length: expected a 64-bit integer and CRLF, got {}", kind,
                                   quote(newline == std::string_view::npos ? line : line.substr(0, newline + 1)))};
}

bool request_reader::parse_inline() {
  const std::string_view input = pending().substr(0, max_inline_bytes);
  const std::size_t newline = input.find('\n', parsed_);
  if (newline == std::string_view::npos) {
    if (input.size() == max_inline_bytes) {
      throw protocol_error{fmt::format("too big inline request: the limit is {} bytes", max_inline_bytes)};
    }
    parsed_ = input.size();
    return false;
  }
  if (!split_words({buffer_.get() + start_, newline}, arguments_)) throw protocol_error{"unbalanced quotes in request"};
  parsed_ = newline + 1;
  return true;
}

}  // namespace control_plane::resp
