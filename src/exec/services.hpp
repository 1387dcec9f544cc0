#pragma once

#include <atomic>
#include <optional>

#include <heddle/exec/loop.hpp>

namespace heddle::detail {

/// The loop that serves the timers and sockets of tasks that are not on a loop. It is made on first use, runs no user
/// code, and lives as long as the process.
loop& service_loop();

/// The timers of an executor that is not a loop: the service loop's, from their first use.
class borrowed_timers {
 public:
  [[nodiscard]] bool are_in_use() const noexcept { return service_.load() != nullptr; }
  timer_service& get();
  void discard_for(const executor_core& stopping) noexcept {
    if (timer_service* used = service_.load()) used->discard_for(stopping);
  }

 private:
  std::atomic<timer_service*> service_{nullptr};
  std::optional<executor> lender_;  ///< A handle may outlive a simulation's service loop.
};

}  // namespace heddle::detail
