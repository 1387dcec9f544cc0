#pragma once

#include <pthread.h>
#include <sched.h>

#include <array>
#include <string>
#include <vector>

#include "exec/pool_core.hpp"
#include "support/support.hpp"

namespace heddle::testing {

/// Waits until all but `busy` workers rest. One that has just started or finished a job does not yet count as idle.
[[nodiscard]] inline bool settle(const pool& cpu, std::size_t busy = 0) {
  const auto& core = static_cast<const detail::pool_core&>(cpu.core());
  return eventually([&] { return core.resting().load() + busy == cpu.size(); });
}

inline std::string thread_name() {
  std::array<char, 16> name{};
  ::pthread_getname_np(::pthread_self(), name.data(), name.size());
  return name.data();
}

/// The calling thread's affinity, as the kernel tells it.
inline std::vector<unsigned> allowed_cpus() {
  cpu_set_t mask{};
  ::sched_getaffinity(0, sizeof mask, &mask);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace heddle::testing
