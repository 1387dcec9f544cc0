#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace heddle {

/// Where threads may run. Numbers are the operating system's, as `lscpu` shows them.
struct pin {
  enum class unit : std::uint8_t { none, cores, nodes };

  /// Each thread on one CPU of the list in turn. With no list: those that the process may use.
  static pin to_cores(std::vector<unsigned> cpus = {}) { return {unit::cores, std::move(cpus)}; }
  /// Each thread on the CPUs of one NUMA node of the list in turn. With no list: those that the process may use.
  static pin to_nodes(std::vector<unsigned> nodes = {}) { return {unit::nodes, std::move(nodes)}; }

  unit to = unit::none;
  std::vector<unsigned> ids{};
};

}  // namespace heddle
