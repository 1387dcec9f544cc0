#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include <heddle/core/stats.hpp>

#include "core/platform.hpp"
#include "observe/task_walk.hpp"
#include "observe/wait_graph.hpp"

namespace heddle::detail {

/// What an operation of this type waits for, such as "a mutex (accounts)". The name may be empty.
std::string describe_wait(const std::type_info& awaited, label primitive_name);

/// Sorts sightings into groups, on the thread that asked for the dump.
class dump_builder {
 public:
  /// What is added next belongs to this executor.
  void begin_executor(const std::string& name);
  void add(const sighting_batch& batch);
  /// Counts, by name, the tasks that no sighting has accounted for.
  void add_unavailable(const executor_stats& stats);

  [[nodiscard]] bool has_lock_waiters() const noexcept { return has_lock_waiters_; }
  [[nodiscard]] task_dump finish() &&;

 private:
  std::size_t group_of(const sighting& seen, std::size_t parent, const sighting_batch& batch);
  [[nodiscard]] std::chrono::nanoseconds age_of(const sighting& seen) const noexcept;
  /// The new index of each group.
  std::vector<std::size_t> sort_groups();

  std::uint32_t began_ = root::coarse(now_ticks());
  task_dump dump_;
  wait_graph waits_;
  bool has_lock_waiters_ = false;

  // For the current executor. Equal text may lie at several addresses, so the quick key leads to a second one.
  std::string executor_;
  std::size_t first_group_ = 0;
  std::string key_;
  std::unordered_map<std::string, std::size_t> group_by_addresses_;
  std::unordered_map<std::string, std::size_t> group_by_text_;
};

}  // namespace heddle::detail
