#include "resp/reply_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>

namespace control_plane::resp {

std::string quote(std::string_view text) {
  constexpr std::size_t most_shown = 128;
  std::string result = "'";
  for (const char c : text.substr(0, most_shown)) {
    if (c >= ' ' && c <= '~') {
      result += c;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return result + (text.size() > most_shown ? "...'" : "'");
}

void reply_writer::status(std::string_view text) {
  bytes_ += '+';
  bytes_.append(text).append("\r\n");
}

void reply_writer::error(std::string_view message) {
  bytes_ += "-ERR ";
  std::ranges::replace_copy_if(message, std::back_inserter(bytes_), [](char c) { return c == '\r' || c == '\n'; }, ' ');
  bytes_ += "\r\n";
}

void reply_writer::bulk(std::string_view bytes) {
  header('$', static_cast<std::int64_t>(bytes.size()));
  bytes_.reserve(bytes_.size() + bytes.size() + 2);  // Or the line end would copy a large value a second time.
  bytes_.append(bytes).append("\r\n");
}

void reply_writer::move_to(std::string& target) {
  target.clear();
  target.swap(bytes_);
}

void reply_writer::header(char type, std::int64_t value) {
  std::array<char, 24> line{type};
  char* end = std::to_chars(&line[1], &line[22], value).ptr;
  *end++ = '\r';
  *end++ = '\n';
  bytes_.append(line.data(), static_cast<std::size_t>(end - line.data()));
}

}  // namespace control_plane::resp
