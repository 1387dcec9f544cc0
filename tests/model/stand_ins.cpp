// What the checked code needs from the rest of the library.

#include <heddle/core/asymmetric_fence.hpp>
#include <heddle/core/fiber.hpp>

#include "core/platform.hpp"
#include "model/checker.hpp"

namespace heddle {

void detail::backoff::wait() noexcept { rl::yield(++rounds_, model::place()); }

bool detail::may_begin_light_fences() noexcept { return model::are_light_fences_allowed; }

void detail::heavy_fence() noexcept {
  if (model::granted(seq_cst, model::access::fence, model::site::current()) == seq_cst) {
    rl::systemwide_fence(model::place());
  }
}

void detail::fiber::wake() noexcept { model::require(!state.wake(), "a scenario holds its fibers throughout"); }

}  // namespace heddle
