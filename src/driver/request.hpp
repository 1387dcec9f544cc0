#pragma once

#include <cstddef>
#include <cstdint>

namespace heddle::detail {

/// The system call that a request stands for. Those that read come first.
enum class request_kind : std::uint8_t {
  receive,          ///< recv into `data`, up to `size` bytes
  receive_message,  ///< recvmsg of a datagram; `data` is a `msghdr`, and the result is the length before any cut
  accept,           ///< accept4; `data` is a `msghdr`, whose name receives the peer's address
  await_readable,   ///< wait until any kind of descriptor is readable
  send,             ///< send from `data`, up to `size` bytes
  send_message,     ///< sendmsg; `data` is a `msghdr` that holds `size` bytes; of a datagram, `size` is 0
  await_writable,   ///< wait until a connection attempt has ended
};

/// One system call on a non-blocking socket, put off until it can make progress. From `driver::submit` until it has
/// finished, the request and the memory it names belong to the driver, and the socket stays open. A socket has at most
/// one reading and one writing request at a time.
class request {
 public:
  request() = default;
  request(const request&) = delete;
  request& operator=(const request&) = delete;

  /// Called on the driver's thread once `result` is set. May submit this request again.
  virtual void finished() noexcept = 0;

  [[nodiscard]] bool writes() const noexcept { return kind >= request_kind::send; }
  [[nodiscard]] bool is_datagram() const noexcept {
    return kind == request_kind::receive_message || (kind == request_kind::send_message && size == 0);
  }

  void* data = nullptr;
  std::uint64_t socket_id = 0;  ///< Never 0 and never reused: tells apart sockets that had the same descriptor number.
  std::uint32_t size = 0;
  int descriptor = -1;
  int result = 0;  ///< What the system call returned, or minus its error number.
  request_kind kind = request_kind::receive;
  bool short_means_drained = false;  ///< A short transfer shows that the next would block: true of TCP alone.
  bool drained = false;              ///< The driver's note, kept between submissions, that the last transfer was short.

 protected:
  ~request() = default;
};

}  // namespace heddle::detail
