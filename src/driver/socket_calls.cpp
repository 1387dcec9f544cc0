#include "driver/socket_calls.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/simulation.hpp"

namespace heddle::detail {

int socket_calls::unacknowledged(int socket) {
  int bytes = 0;
  return ::ioctl(socket, SIOCOUTQ, &bytes) == 0 ? bytes : -1;
}

void socket_calls::close(int descriptor) noexcept { ::close(descriptor); }

socket_calls& socket_calls::current() noexcept {
  static constinit struct kernel_calls final : socket_calls {
  } kernel;
  return is_simulated() ? this_simulation->sockets() : kernel;
}

}  // namespace heddle::detail
