#include "driver/kernel_driver.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace heddle::detail {
namespace {

ssize_t check_ready(int descriptor, short events) noexcept {
  pollfd question{.fd = descriptor, .events = events, .revents = 0};
  const int ready = ::poll(&question, 1, 0);
  if (ready == 0) errno = EAGAIN;
  return ready > 0 ? 0 : -1;
}

ssize_t call_kernel(const request& pending) noexcept {
  auto* message = static_cast<msghdr*>(pending.data);
  switch (pending.kind) {
    case request_kind::receive:
      return ::recv(pending.descriptor, pending.data, pending.size, MSG_DONTWAIT);
    case request_kind::send:
      return ::send(pending.descriptor, pending.data, pending.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    case request_kind::receive_message:
      return ::recvmsg(pending.descriptor, message, MSG_DONTWAIT | MSG_TRUNC);
    case request_kind::send_message:
      return ::sendmsg(pending.descriptor, message, MSG_DONTWAIT | MSG_NOSIGNAL);
    case request_kind::accept:
      return ::accept4(pending.descriptor, static_cast<sockaddr*>(message->msg_name), &message->msg_namelen,
                       SOCK_CLOEXEC | SOCK_NONBLOCK);
    case request_kind::await_readable:
      return check_ready(pending.descriptor, POLLIN);
    case request_kind::await_writable:
      break;
  }
  return check_ready(pending.descriptor, POLLOUT);
}

}  // namespace

bool kernel_driver::try_at_once(request& pending) noexcept {
  const ssize_t outcome = call_kernel(pending);
  pending.result = outcome < 0 ? -errno : static_cast<int>(outcome);
  return pending.result != -EAGAIN;
}

}  // namespace heddle::detail
