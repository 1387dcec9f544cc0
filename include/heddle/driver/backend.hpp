#pragma once

#include <cstdint>

namespace heddle {

/// The kernel interface that a loop uses for I/O.
enum class backend : std::uint8_t {
  automatic,  ///< What HEDDLE_BACKEND names; without it, io_uring where the kernel allows it, else epoll.
  io_uring,
  epoll,
};

}  // namespace heddle
