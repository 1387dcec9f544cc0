#pragma once

#include <sched.h>

#include <array>
#include <optional>

// A new thread or process inherits its parent's CPU affinity. A pin is meant for one thread, so that thread remembers
// the mask that it had from the host program, and hands that on instead.
namespace heddle::detail {

using cpu_mask = std::array<cpu_set_t, 8>;  // Linux can be built for 8,192 CPUs.

/// The calling thread's affinity mask, or the one that it had before it was pinned.
cpu_mask host_affinity() noexcept;

struct thread_pin {
  unsigned node;
  cpu_mask host_affinity;
};

/// Empty unless the calling thread is pinned.
const std::optional<thread_pin>& this_thread_pin() noexcept;
void note_pinned(const thread_pin& pin) noexcept;

/// For a new thread or process, given its parent's `this_thread_pin`.
void undo_inherited(const std::optional<thread_pin>& pin) noexcept;

}  // namespace heddle::detail
