#pragma once

#include <sys/eventfd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "driver/driver.hpp"
#include "driver/unique_descriptor.hpp"

namespace heddle::detail {

/// What the io_uring and epoll drivers share: being woken, and turning a deadline into a timeout.
class kernel_driver : public driver {
 public:
  void wake() noexcept final { ::eventfd_write(wake_signal_.get(), 1); }

  void wait(clock::time_point deadline) noexcept final {
    if (woken_ || expects_completions_) {
      poll();
    } else if (deadline == clock::time_point::max()) {
      block(nullptr);
    } else {
      const clock::time_point now = clock::now();
      const clock::duration limit = std::max(deadline, now) - now;
      block(&limit);
    }
    woken_ = false;
  }

 protected:
  /// Like `poll`, but blocks for up to `limit` until something happens. Null means no limit.
  virtual void block(const clock::duration* limit) noexcept = 0;

  /// Makes the request's system call without waiting, and sets its result. False if it would block.
  static bool try_at_once(request& pending) noexcept;

  template <class Timespec>
  static Timespec to_timespec(clock::duration length) noexcept {
    return {.tv_sec = length.count() / std::nano::den, .tv_nsec = length.count() % std::nano::den};
  }

  /// Watched edge-triggered and never read: each write is a new edge, and 2^64 of them will not happen.
  unique_descriptor wake_signal_ = unique_descriptor::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd");
  bool woken_ = false;  ///< A `poll` took the edge that was meant to end the next `wait`.
};

/// Both throw `std::system_error` if the kernel refuses.
std::unique_ptr<driver> open_uring_driver();
std::unique_ptr<driver> open_epoll_driver();

}  // namespace heddle::detail
