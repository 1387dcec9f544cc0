#pragma once

#include <cstddef>
#include <string>

// The flight recorder. While it is on, every post and every run in the process goes into one ring, in which the newest
// overwrite the oldest. Any thread may call any of these.
namespace heddle {

/// How many events the ring holds. A post and its run are two.
inline constexpr std::size_t trace_capacity = std::size_t{1} << 18U;

/// Forgets what was recorded, and records from now on. Does nothing if it is on already.
void start_trace();
/// Keeps what was recorded.
void stop_trace() noexcept;
[[nodiscard]] bool is_tracing() noexcept;

/// What the ring holds, as JSON for Perfetto and chrome://tracing: a track for each thread, a slice for each run, and
/// an arrow from each post to its run. Recording goes on if it is on.
[[nodiscard]] std::string export_trace();

}  // namespace heddle
