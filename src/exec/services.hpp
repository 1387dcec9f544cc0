#pragma once

#include <heddle/exec/loop.hpp>

namespace heddle::detail {

/// The loop that serves the timers and sockets of tasks that are not on a loop. It is made on first use, runs no user
/// code, and lives as long as the process.
loop& service_loop();

}  // namespace heddle::detail
