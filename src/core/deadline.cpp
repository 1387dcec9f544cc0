#include <chrono>
#include <cstdint>

#include <heddle/core/timer_entry.hpp>

#include "core/platform.hpp"

namespace heddle::detail {

// Reading the clock waits for all earlier instructions, and reading x86's cycle counter does not. That counter runs at
// well over 1 GHz, so few cycles prove that a reading is fresh. Fresh or not, a reading gets the slack,
// so that one thread's deadlines keep their order.
clock::time_point deadline_after(time_span delay) noexcept {
#ifdef __x86_64__
  constexpr std::uint64_t fresh_cycles = 4096;
  constexpr std::chrono::microseconds slack{5};
  static HEDDLE_FAST_THREAD_LOCAL struct {
    std::uint64_t cycles;
    clock::time_point time;
  } last{};
  if (!is_simulated() && delay.get() > clock::duration::zero()) {
    if (const std::uint64_t cycles = __builtin_ia32_rdtsc(); cycles - last.cycles >= fresh_cycles) {
      last = {cycles, clock::now()};
    }
    return delay.after(last.time + slack);
  }
#endif
  return delay.after(clock::now());
}

}  // namespace heddle::detail
