#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include <heddle/io/bytes.hpp>

namespace heddle::detail {

/// An error that reads "<action> <subject>: <what `error` means>".
inline std::system_error io_failure(int error, std::string_view action, std::string_view subject) {
  return std::system_error{error, std::system_category(), std::string{action}.append(" ").append(subject)};
}

/// Text from the caller, made fit to stand in a message: quoted, shortened, and with control characters escaped.
std::string quoted_input(std::string_view text);

inline void require_room(mutable_bytes buffer) {
  if (buffer.size() == 0) [[unlikely]] {
    throw std::invalid_argument{"cannot read into an empty buffer: a result of 0 would mean the end of the stream"};
  }
}

}  // namespace heddle::detail
