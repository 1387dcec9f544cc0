#pragma once

#include <cstddef>
#include <string>

#include <heddle/core/executor.hpp>
#include <heddle/driver/backend.hpp>
#include <heddle/exec/pinning.hpp>

namespace heddle {

struct loop_options {
  heddle::backend backend = backend::automatic;
  /// How many handlers and new tasks may wait before `try_post` refuses and calls wait. Zero means no limit.
  std::size_t max_queued = 0;
  /// If positive, an empty handler named `heddle.lag_probe` runs this often. Its queue times are then the
  /// distribution of the loop's lag, at the price of waking an idle loop.
  time_span lag_probe{};
  /// A loop takes the first place of the list, and loop `i` of a `loop_pool` takes place `i`.
  heddle::pin pin{};
};

/// One named thread that runs handlers, tasks, timers and sockets, one thing at a time.
/// It starts in the constructor, and the destructor stops it.
class loop : public executor_owner {
 public:
  explicit loop(std::string name, const loop_options& options = {});
};

}  // namespace heddle
