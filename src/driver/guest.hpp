#pragma once

#include <cstdint>

#include "driver/driver.hpp"

namespace heddle::detail {

/// Another library's event loop, served on a loop's thread. Like a driver it only queues jobs, and only `wake` may be
/// called from another thread.
class guest {
 public:
  /// Between turns: queues what is ready, and looks for events if the last look was long enough before `now`.
  virtual void attend(std::int64_t now) noexcept = 0;
  /// Looks for events, without blocking.
  virtual void poll() noexcept = 0;

  /// Whether `wait` would be a good way to sleep until `deadline`, if the driver has nothing to report.
  [[nodiscard]] virtual bool can_wait_until(clock::time_point deadline) const noexcept = 0;
  /// As the driver's.
  virtual void wait(clock::time_point deadline) noexcept = 0;
  virtual void wake() noexcept = 0;
  /// Makes its next event end a sleep in `io`. False if there is one already.
  [[nodiscard]] virtual bool be_watched_by(driver& io) noexcept = 0;

  /// The stopping loop has no task left: the first call queues what is ready, and nothing is queued afterwards.
  virtual void close() noexcept = 0;
  /// The last call, once those jobs have run. It queues the job that clears up.
  virtual void leave() noexcept = 0;

 protected:
  ~guest() = default;
};

}  // namespace heddle::detail
