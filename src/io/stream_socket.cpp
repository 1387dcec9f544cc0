#include <heddle/io/stream_socket.hpp>

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <span>

#include "io/failure.hpp"
#include "io/socket_state.hpp"

namespace heddle {
namespace detail {
namespace {

/// The most that one system call is asked to move, so that a result fits an `int`.
constexpr std::size_t largest_transfer = std::size_t{1} << 30;

std::uint32_t transfer_size(std::size_t wanted) noexcept {
  return static_cast<std::uint32_t>(std::min(wanted, largest_transfer));
}

class [[nodiscard]] gather_operation final : public socket_operation {
 public:
  gather_operation(socket_side& side, std::span<iovec> pieces) noexcept : socket_operation{side}, pieces_{pieces} {}

  void result() const { throw_if_failed(); }

 private:
  void prepare(request& next) noexcept override {
    std::size_t bytes = 0;
    std::size_t count = 0;
    while (count < std::min<std::size_t>(pieces_.size(), IOV_MAX)) bytes += pieces_[count++].iov_len;
    message_.msg_iov = pieces_.data();
    message_.msg_iovlen = count;
    next.kind = request_kind::send_message;
    next.data = &message_;
    next.size = transfer_size(bytes);  // The kernel itself moves under 2 GiB a call.
  }

  bool advance(std::size_t outcome) noexcept override {
    written_ += outcome;
    for (; !pieces_.empty() && outcome >= pieces_.front().iov_len; pieces_ = pieces_.subspan(1)) {
      outcome -= pieces_.front().iov_len;
    }
    if (pieces_.empty()) return true;
    iovec& first = pieces_.front();
    first = {static_cast<char*>(first.iov_base) + outcome, first.iov_len - outcome};
    return false;
  }

  [[nodiscard]] std::exception_ptr cancellation() const noexcept override {
    return std::make_exception_ptr(write_cancelled{written_});
  }

  std::span<iovec> pieces_;
  std::size_t written_ = 0;
  msghdr message_{};
};

task<> write_pieces(socket_side& side, std::vector<iovec> pieces) { co_await gather_operation{side, pieces}; }

}  // namespace

void read_operation::prepare(request& next) noexcept {
  next.kind = request_kind::receive;
  next.data = buffer_.data();
  next.size = transfer_size(buffer_.size());
}

bool read_operation::advance(std::size_t outcome) noexcept {
  received_ = outcome;
  return true;
}

void write_operation::prepare(request& next) noexcept {
  next.kind = request_kind::send;
  next.data = const_cast<char*>(data_.data()) + written_;
  next.size = transfer_size(data_.size() - written_);
}

bool write_operation::advance(std::size_t outcome) noexcept {
  written_ += outcome;
  return written_ == data_.size();
}

std::exception_ptr write_operation::cancellation() const noexcept {
  return std::make_exception_ptr(write_cancelled{written_});
}

}  // namespace detail

detail::read_operation stream_socket::read_some(mutable_bytes buffer, read_position position) {
  detail::require_room(buffer);
  return {state().reader(), buffer, position};
}

std::optional<std::size_t> stream_socket::try_read(mutable_bytes buffer) {
  detail::require_room(buffer);
  const ssize_t received = state().try_receive(buffer);
  return received < 0 ? std::nullopt : std::optional{static_cast<std::size_t>(received)};
}

detail::write_operation stream_socket::write_all(const_bytes data) { return {state().writer(), data}; }

task<> stream_socket::write_gathered(std::span<const const_bytes> pieces) {
  std::vector<iovec> native;
  native.reserve(pieces.size());
  for (const const_bytes& piece : pieces) {
    if (piece.size() != 0) native.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  return detail::write_pieces(state().writer(), std::move(native));
}

void stream_socket::shutdown_write() {
  // ENOTCONN: the connection is already over, in both directions.
  state().control("shut down writing to", [](int socket) {
    return detail::socket_calls::current().shutdown(socket, SHUT_WR) == 0 || errno == ENOTCONN ? 0 : -1;
  });
}

void stream_socket::set_idle_timeout(time_span limit) { state().set_idle_limit(limit.get()); }

const socket_address& stream_socket::peer() const { return state().subject(); }

std::uint64_t stream_socket::bytes_read() const { return state().reader().transferred(); }

std::uint64_t stream_socket::bytes_written() const { return state().writer().transferred(); }

}  // namespace heddle
