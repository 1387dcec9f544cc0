#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <system_error>
#include <utility>

#include <heddle/core/errors.hpp>
#include <heddle/core/operation.hpp>
#include <heddle/io/bytes.hpp>

namespace heddle {

/// What a `write_all` throws when it is cancelled after it has begun.
class write_cancelled : public cancelled {
 public:
  explicit write_cancelled(std::size_t bytes_written) noexcept : bytes_written_{bytes_written} {}

  /// How many bytes from the front were sent. None of the others will be.
  [[nodiscard]] std::size_t bytes_written() const noexcept { return bytes_written_; }

 private:
  std::size_t bytes_written_;
};

/// Where in its protocol a read stands. That decides what it does in a drain with `serve_options::drain_ends_reads`,
/// if nothing has arrived.
enum class read_position : std::uint8_t {
  unknown,          ///< Waits if the stream has read since it last wrote, and otherwise throws `server_draining`.
  between_records,  ///< Gives the end of the stream.
  inside_record,    ///< Waits.
};

/// What a drain makes a read throw where the end of the stream could pass for the end of a record. Its code is
/// `std::errc::no_message`. A handler that lets it through has not failed.
class server_draining : public std::system_error {
 public:
  explicit server_draining(const std::system_error& failure) noexcept : system_error{failure} {}
};

namespace detail {

class request;
class socket_side;
class socket_state;

/// Keeps a socket's state, though not its descriptor, alive.
class socket_pin {
 public:
  socket_pin() noexcept = default;
  /// Takes over a pin that has been counted.
  explicit socket_pin(socket_state* pinned) noexcept : state_{pinned} {}
  socket_pin(socket_pin&& other) noexcept : state_{std::exchange(other.state_, nullptr)} {}
  socket_pin& operator=(socket_pin other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~socket_pin() {
    if (state_ != nullptr) release();
  }

  [[nodiscard]] socket_state* get() const noexcept { return state_; }

 private:
  void release() noexcept;

  socket_state* state_ = nullptr;
};

/// An operation that occupies the reading or the writing side of a socket from `start` until it completes.
class socket_operation : public operation {
 public:
  bool start();
  bool withdraw() noexcept final;

 protected:
  explicit socket_operation(socket_side& side) noexcept : side_{&side} {}

  /// Describes the next system call.
  virtual void prepare(request& next) noexcept = 0;
  /// Takes the result of one that succeeded. False if another must follow.
  virtual bool advance(std::size_t outcome) noexcept = 0;
  /// What to throw if the task is cancelled before the last.
  [[nodiscard]] virtual std::exception_ptr cancellation() const noexcept { return nullptr; }

  void throw_if_failed() const {
    if (error_) [[unlikely]]
      std::rethrow_exception(error_);
  }

 private:
  friend socket_side;

  socket_side* side_;
  socket_pin pin_;  ///< Held only if the task is not on a loop, where `withdraw` can race with completion.
  std::exception_ptr error_;
  bool ended_ = false;  ///< Touched under the socket's lock, or on the loop that runs both the task and the request.
};

/// Awaiting it gives the number of bytes read; 0 at the end of the stream.
class [[nodiscard("nothing is read until this is awaited")]] read_operation final : public socket_operation {
 public:
  read_operation(socket_side& side, mutable_bytes buffer, read_position position) noexcept
      : socket_operation{side}, position_{position}, buffer_{buffer} {}

  [[nodiscard]] read_position position() const noexcept { return position_; }

  std::size_t result() const {
    throw_if_failed();
    return received_;
  }

 private:
  void prepare(request& next) noexcept override;
  bool advance(std::size_t outcome) noexcept override;

  read_position position_;
  mutable_bytes buffer_;
  std::size_t received_ = 0;
};

class [[nodiscard("nothing is written until this is awaited")]] write_operation : public socket_operation {
 public:
  write_operation(socket_side& side, const_bytes data) noexcept : socket_operation{side}, data_{data} {}

  void result() const { throw_if_failed(); }

 private:
  void prepare(request& next) noexcept override;
  bool advance(std::size_t outcome) noexcept override;
  [[nodiscard]] std::exception_ptr cancellation() const noexcept override;

  const_bytes data_;
  std::size_t written_ = 0;
};

}  // namespace detail
}  // namespace heddle
