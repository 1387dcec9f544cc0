#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

namespace control_plane {

struct task_record {
  std::size_t id;
  std::string description;
};

struct task_matches {
  std::size_t count = 0;
  std::vector<task_record> newest;  // At most task_manager::max_rows, newest first.
};

/// The table of the cluster's tasks. It has no index: a query holds its thread for as long as the scan takes, which
/// is why this module has a lane of its own.
class task_manager {
 public:
  static constexpr std::size_t max_rows = 10;
  static constexpr std::size_t max_description_bytes = 1024;
  static constexpr std::size_t max_pattern_bytes = 128;

  /// Starts with `preloaded` made-up tasks, such as "train-5 on node-5 state=running".
  explicit task_manager(std::size_t preloaded);

  /// Returns the new task's id. Ids count from 1.
  std::size_t add(std::string description);

  /// The tasks whose description contains the shell wildcard `pattern`, in any letter case.
  [[nodiscard]] task_matches query(const std::string& pattern) const;

 private:
  std::deque<std::string> descriptions_;
};

}  // namespace control_plane
