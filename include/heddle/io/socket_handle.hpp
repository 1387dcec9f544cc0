#pragma once

#include <utility>

#include <heddle/io/socket_address.hpp>
#include <heddle/io/socket_operation.hpp>

namespace heddle {

/// What every kind of socket has. A socket belongs to no executor: each operation runs on the loop of the task that
/// awaits it, or on a service loop if that task has none. Failures are `std::system_error`.
class socket_handle {
 public:
  socket_handle(socket_handle&&) noexcept = default;
  socket_handle& operator=(socket_handle&& other) noexcept {
    if (this != &other) {
      close();
      state_ = std::move(other.state_);
    }
    return *this;
  }

  /// From any thread, any number of times. Operations that are waiting, and later ones, fail with
  /// `std::errc::bad_file_descriptor`. The destructor closes too.
  void close() noexcept;
  [[nodiscard]] bool is_open() const noexcept;

  /// The descriptor, which is non-blocking and close-on-exec and stays this object's; -1 once closed.
  [[nodiscard]] int native_handle() const noexcept;
  [[nodiscard]] socket_address local_address() const;

  /// setsockopt and getsockopt, for options of type `int`.
  void set_option(int level, int name, int value);
  [[nodiscard]] int option(int level, int name) const;

  void set_receive_buffer_size(int bytes);
  void set_send_buffer_size(int bytes);

 protected:
  socket_handle() noexcept = default;
  explicit socket_handle(detail::socket_pin state) noexcept : state_{std::move(state)} {}
  ~socket_handle() { close(); }

  /// Throws `std::logic_error` if this object is empty.
  [[nodiscard]] detail::socket_state& state() const;

 private:
  friend detail::socket_state;

  detail::socket_pin state_;
};

}  // namespace heddle
