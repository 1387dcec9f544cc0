#pragma once

#include <unordered_map>
#include <vector>

#include "observe/task_walk.hpp"

namespace heddle::detail {

/// Who waits for whom, among fibers that have not run between two walks. As they all stood still at one moment, a cycle
/// is a deadlock, and not an accident of the order in which they were read.
class wait_graph {
 public:
  void add(const sighting& waiter, std::size_t group, const dependency& wait);

  /// Cycles that share no fiber. Branches that only await other branches are left out of them.
  [[nodiscard]] std::vector<std::vector<deadlock_step>> cycles() const;

 private:
  struct node {
    std::uint64_t id;
    std::size_t group;
    std::vector<dependency> waits;
  };

  static constexpr std::size_t nobody = SIZE_MAX;

  [[nodiscard]] std::size_t target_of(const node& waiter, const dependency& wait) const;

  std::vector<node> nodes_;
  std::unordered_map<const void*, std::size_t> node_by_address_;
  std::unordered_map<std::uint64_t, std::size_t> root_by_id_;
};

}  // namespace heddle::detail
