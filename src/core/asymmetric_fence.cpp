#include <heddle/core/asymmetric_fence.hpp>

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/platform.hpp"
#include "core/ticker.hpp"

namespace heddle::detail {
namespace {

// Real time even in a simulation: nothing that depends on this changes the order of events.
using real_clock = std::chrono::steady_clock;

constexpr int rest_per_fence_time = 50;
constexpr real_clock::duration longest_rest = std::chrono::milliseconds{5};  // The caller may have been preempted.
constexpr auto unavailable = real_clock::time_point::max();

constinit std::atomic<real_clock::time_point> light_fences_from{unavailable};
constinit std::atomic<bool> was_prepared{false};

bool membarrier(int command) noexcept { return ::syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

void prepare_heavy_fences() noexcept {
  // The registration holds for a child of `fork` too.
  if (!was_prepared.exchange(true) && membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)) {
    light_fences_from.store({});
  }
}

bool may_begin_light_fences() noexcept {
  const auto from = light_fences_from.load(std::memory_order_acquire);
  if (from == unavailable && !was_prepared.load(std::memory_order_relaxed) && !is_simulated()) ticker::request_fences();
  return from != unavailable && real_clock::now() >= from;
}

void heavy_fence() noexcept {
  const auto began = real_clock::now();
  if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
    // The program has sandboxed itself since. No processor keeps a store to itself for anything like this long.
    light_fences_from.store(unavailable);
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    return;
  }
  const auto now = real_clock::now();
  const auto rest = std::min(rest_per_fence_time * (now - began), longest_rest);
  auto from = light_fences_from.load(std::memory_order_relaxed);
  while (from != unavailable && !light_fences_from.compare_exchange_weak(from, std::max(from, now) + rest)) {
  }
}

}  // namespace heddle::detail
