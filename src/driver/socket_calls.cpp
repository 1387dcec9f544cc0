#include "driver/socket_calls.hpp"

#include <unistd.h>

#include "core/simulation.hpp"

namespace heddle::detail {

void socket_calls::close(int descriptor) noexcept { ::close(descriptor); }

socket_calls& socket_calls::current() noexcept {
  static constinit struct kernel_calls final : socket_calls {
  } kernel;
  return is_simulated() ? this_simulation->sockets() : kernel;
}

}  // namespace heddle::detail
