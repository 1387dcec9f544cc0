#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <typeinfo>
#include <vector>

#include <heddle/observe/tasks.hpp>

#include "core/task_list.hpp"

namespace heddle::detail {

/// What was read of one fiber. It refers to nothing that can end.
struct sighting {
  static constexpr std::size_t no_parent = SIZE_MAX;

  const void* address = nullptr;
  std::size_t parent = no_parent;  ///< An earlier sighting in the same batch.
  std::uint64_t id = 0;
  std::uint32_t began = 0;
  task_state state = task_state::running;
  bool is_cancelled = false;
  bool is_unmoved = false;  ///< It has not run since the last walk saw it.
  label name;
  label primitive_name;
  const std::type_info* awaited_type = nullptr;
  std::size_t first_frame = 0;
  std::size_t frame_count = 0;
  std::size_t omitted_frames = 0;
};

/// A sighting cannot go on before another fiber does.
struct dependency {
  std::size_t waiter;
  const void* awaited;      ///< Null if only the task is known.
  std::uint64_t locked_by;  ///< Zero unless it waits for a lock.
};

struct sighting_batch {
  std::vector<sighting> sightings;
  std::vector<std::source_location> frames;
  std::vector<dependency> dependencies;
  bool is_last = false;
};

/// A root that never runs.
class walk_bookmark final : public root_giving<void> {
 public:
  walk_bookmark() noexcept { follows_parent = true; }  // So that a stop does not cancel it.
  void destroy_work() noexcept override {}
};

/// Reads a list's tasks a batch at a time, so that its executor can work in between.
class task_walk : pinned {
 public:
  /// Dependencies on locks are always noted, and those on tasks if `wants_tasks`.
  task_walk(task_list& list, bool wants_tasks) noexcept : list_{list}, wants_tasks_{wants_tasks} {}

  /// Reads for about `allowance`. On the executor's thread, unless the list is shared; so too `end`.
  sighting_batch next(clock::duration allowance);
  /// Call last.
  void end() noexcept;

 private:
  task_list& list_;
  bool wants_tasks_;
  walk_bookmark place_;
};

/// Nothing for Heddle's own frames, and for those that have not begun.
void append_frame(std::vector<await_frame>& chain, std::source_location site);

}  // namespace heddle::detail
