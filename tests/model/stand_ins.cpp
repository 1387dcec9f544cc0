// What the checked code needs from the rest of the library.

#include <heddle/core/fiber.hpp>

#include "core/platform.hpp"
#include "model/checker.hpp"

namespace heddle {

void detail::backoff::wait() noexcept { rl::yield(++rounds_, model::place()); }

void detail::fiber::wake() noexcept { model::require(!state.wake(), "a scenario holds its fibers throughout"); }

}  // namespace heddle
