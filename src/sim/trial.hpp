#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>

#include <heddle/sim.hpp>

#include "sim/lookout.hpp"

namespace heddle::detail {

/// How a run ended. It passed if there is no `reason`.
struct verdict {
  std::string reason;
  std::string details;
  std::exception_ptr error;  ///< What the user's code threw, if that is the reason.
  bool is_deadlock = false;
};

/// Runs `fn` in a new simulation, and then stops whatever that has left. `review` sees the verdict before that
/// clean-up, which may hang, and may make it a failure. If it is still none, `review` sees it again afterwards.
verdict run_trial(std::uint64_t seed, const std::function<void()>& fn, const sim::options& chosen,
                  hang_lookout& lookout, const std::function<void(verdict&)>& review);

}  // namespace heddle::detail
