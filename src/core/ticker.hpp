#pragma once

#include <cstdint>

#include <heddle/core/runner.hpp>

#include "core/platform.hpp"

// One thread for the process, which changes `current_tick` every 2 ms while some executor is under dense load, and
// otherwise sleeps. A thread that sees the same tick as before knows, without reading the clock, that little time has
// passed, provided that the tick promises another.
namespace heddle::detail::ticker {

inline std::uint32_t now() noexcept { return current_tick.load(std::memory_order_relaxed); }

/// Never in a simulation, which therefore times every run and pauses at every await.
inline bool promises_next(std::uint32_t tick) noexcept { return (tick & 1U) != 0 && !is_simulated(); }

/// Starts the thread if this process has none. If that fails, no tick ever promises another.
void ensure_running() noexcept;

/// Has `trim_slabs` called soon.
void request_trim() noexcept;

/// Has `prepare_heavy_fences` called soon.
void request_fences() noexcept;

/// Asks for ticks whenever its owner's events come so densely that ticks are cheaper than a clock reading for each.
class demand {
 public:
  void note(std::int64_t time, std::uint64_t events) noexcept {
    events_ += events;
    if (events_ >= dense_events) review(time);
  }

 private:
  // In a tick. On a virtual machine, each waking of the ticker costs as much as timing hundreds of runs.
  static constexpr std::uint64_t dense_events = 256;

  void review(std::int64_t time) noexcept;

  std::uint64_t events_ = 0;
  std::int64_t since_ = 0;
};

}  // namespace heddle::detail::ticker
