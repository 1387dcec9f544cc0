#include "core/affinity.hpp"

#include <optional>

namespace heddle::detail {
namespace {

constinit thread_local std::optional<thread_pin> own_pin;

}  // namespace

cpu_mask host_affinity() noexcept {
  if (own_pin) return own_pin->host_affinity;
  cpu_mask mask{};
  ::sched_getaffinity(0, sizeof mask, mask.data());
  return mask;
}

const std::optional<thread_pin>& this_thread_pin() noexcept { return own_pin; }

void note_pinned(const thread_pin& pin) noexcept { own_pin = pin; }

void undo_inherited(const std::optional<thread_pin>& pin) noexcept {
  // This fails only if the process has lost all of those CPUs, and the kernel has then moved the thread already.
  if (pin) ::sched_setaffinity(0, sizeof pin->host_affinity, pin->host_affinity.data());
  own_pin.reset();
}

}  // namespace heddle::detail
