#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "driver/socket_calls.hpp"

namespace heddle::detail {

/// Owns a file descriptor; negative means none.
class unique_descriptor {
 public:
  unique_descriptor() noexcept = default;
  explicit unique_descriptor(int number) noexcept : number_{number} {}
  unique_descriptor(unique_descriptor&& other) noexcept : number_{other.release()} {}
  unique_descriptor& operator=(unique_descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~unique_descriptor() {
    if (number_ >= 0) socket_calls::current().close(number_);
  }

  /// Takes what the system call `call` returned, and throws its error if it failed.
  static unique_descriptor checked(int number, const char* call) {
    if (number < 0) throw std::system_error{errno, std::system_category(), call};
    return unique_descriptor{number};
  }

  [[nodiscard]] int get() const noexcept { return number_; }
  int release() noexcept { return std::exchange(number_, -1); }
  explicit operator bool() const noexcept { return number_ >= 0; }

 private:
  int number_ = -1;
};

}  // namespace heddle::detail
