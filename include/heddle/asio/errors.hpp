#pragma once

#include <cstddef>

#include <heddle/core/errors.hpp>

namespace heddle {

/// How far an Asio operation such as `async_read` or `async_write` had got when it was cut short.
class partial_transfer {
 public:
  explicit partial_transfer(std::size_t bytes) noexcept : bytes_{bytes} {}

  /// How many bytes at the front of the buffer were read or written. Never zero.
  [[nodiscard]] std::size_t bytes_transferred() const noexcept { return bytes_; }

 private:
  std::size_t bytes_;
};

/// Takes the place of `cancelled` when the operation had moved some bytes.
struct transfer_cancelled : cancelled, partial_transfer {
  using partial_transfer::partial_transfer;
};

/// Takes the place of `timed_out` when the operation under `with_timeout` had moved some bytes.
struct transfer_timed_out : timed_out, partial_transfer {
  using partial_transfer::partial_transfer;
};

namespace detail {

/// In a task whose cancellation aborted an Asio operation.
[[noreturn]] void throw_aborted(std::size_t bytes_transferred);
/// In a task whose Asio operation destroyed its handler without calling it.
[[noreturn]] void throw_abandoned();

}  // namespace detail
}  // namespace heddle
