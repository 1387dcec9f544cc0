#pragma once

#include <atomic>
#include <cstdint>

#include <heddle/core/label.hpp>

#include "core/simulation.hpp"

namespace heddle::detail::chaos_delay {

/// While this is set, every run is timed, and so passes `hold_back`.
extern std::atomic<bool> has_rules;
inline bool is_on() noexcept { return has_rules.load(std::memory_order_relaxed); }
/// The same, but inside a simulation for its own copy of the rules.
inline bool is_on_here() noexcept { return is_simulated() ? this_simulation->has_delays.load() : is_on(); }

/// Reads HEDDLE_CHAOS_DELAY_US, unless that has been done. Throws `std::invalid_argument` if it is malformed.
void load_environment();

/// Sleeps until a job of this name that was queued at `stamp` may run.
void hold_back(label name, std::int64_t stamp) noexcept;

}  // namespace heddle::detail::chaos_delay
