#pragma once

#include <atomic>
#include <cstdint>

#include <heddle/core/label.hpp>

// What the core tells the watchdog, debuggers and the flight recorder. The observe layer defines all of it, so the core
// includes nothing from above, and yet a static link cannot leave the watchdog out.
namespace heddle::detail {

class executor_core;
class task_list;
class worker;

namespace watchdog {

/// Starts the watchdog's thread if this process has none.
void ensure_running() noexcept;

/// On the worker's own thread, as that begins and ends.
void watch(worker& attached) noexcept;
void unwatch(worker& attached) noexcept;

/// Not zero while the watchdog wants to hear that a thread has become busy.
extern std::atomic<std::uint32_t> drowsiness;
void rouse() noexcept;

inline void note_busy() noexcept {
  if (drowsiness.load(std::memory_order_relaxed) != 0) [[unlikely]] {
    rouse();
  }
}

}  // namespace watchdog

/// Lists where a debugger can find tasks. Adding one twice is harmless.
namespace debugger {
void add(const executor_core& owner, const task_list& list);
void forget(const executor_core& owner) noexcept;
}  // namespace debugger

namespace flight {

/// While this is set, every post reads the clock and every run is timed.
extern std::atomic<bool> is_recording;
inline bool is_on() noexcept { return is_recording.load(std::memory_order_relaxed); }

/// A post and its run are matched by the job's stamp.
void note_post(std::int64_t stamp) noexcept;
void note_run(label name, std::int64_t stamp, std::int64_t started, std::int64_t ended) noexcept;

}  // namespace flight
}  // namespace heddle::detail
