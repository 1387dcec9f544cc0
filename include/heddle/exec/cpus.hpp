#pragma once

#include <cstddef>

namespace heddle {

/// How many threads can usefully run at once: the CPUs in the caller's affinity mask, or the cgroup's CPU quota rounded
/// up, whichever is less. At least one.
[[nodiscard]] std::size_t available_cpus();

}  // namespace heddle
