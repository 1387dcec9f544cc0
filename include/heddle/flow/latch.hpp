#pragma once

#include <atomic>
#include <cstddef>

#include <heddle/core/event.hpp>

namespace heddle {

/// Opens, for good, once it has been counted down to zero. A waiter may then destroy it. Any thread.
class latch : detail::pinned {
 public:
  /// With a name, its waits are counted in `wait_snapshot`. Throws `std::invalid_argument` if `count` was negative.
  explicit latch(std::size_t count, label name = {});

  /// Throws `std::logic_error`, and changes nothing, if that would go below zero.
  void count_down(std::size_t count = 1);

  /// Cancellation ends the wait.
  event::wait_operation wait() noexcept { return opened_.wait(); }
  [[nodiscard]] bool is_open() const noexcept { return opened_.is_set(); }

 private:
  std::atomic<std::size_t> remaining_;
  event opened_;
};

}  // namespace heddle
