#pragma once

#include <atomic>

// Two fences that order like sequentially consistent ones, but only against each other. A thread that stores and then
// loads all the time takes the light one, and its rare rival the heavy one.
namespace heddle::detail {

inline void light_fence() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

/// Interrupts each core that is running a thread of this process, which takes microseconds.
void heavy_fence() noexcept;

/// Ask before coming to rely on light fences. False if the kernel has no heavy fence, and for a while after each one,
/// which keeps them to about a fiftieth of the time whatever the load.
[[nodiscard]] bool may_begin_light_fences() noexcept;

/// Has the kernel get heavy fences ready, which can take milliseconds. Until then `may_begin_light_fences` is false,
/// and asks the ticker thread to call this.
void prepare_heavy_fences() noexcept;

}  // namespace heddle::detail
