#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// A distribution of durations since the executor started. Percentiles are within 7% and never above `max`.
struct duration_stats {
  std::chrono::nanoseconds total{};
  std::chrono::nanoseconds max{};
  std::chrono::nanoseconds p50{};
  std::chrono::nanoseconds p90{};
  std::chrono::nanoseconds p99{};
  std::chrono::nanoseconds p999{};
};

/// Everything that ran under one name. A task counts once for each stretch that it runs without suspending.
struct handler_stats {
  std::string name;
  std::uint64_t posted = 0;
  std::uint64_t waiting = 0;  ///< Posted and not yet begun.
  std::uint64_t running = 0;
  std::uint64_t count = 0;   ///< Runs begun.
  std::uint64_t failed = 0;  ///< Handlers and tasks that ended with an exception other than `cancelled`.
  std::uint64_t tasks_live = 0;
  duration_stats queue;  ///< From being posted, woken or due, to running.
  duration_stats run;
};

struct executor_stats {
  /// The row of that name; all zero if nothing has been posted under it.
  [[nodiscard]] handler_stats handler(std::string_view handler_name) const;

  std::string name;
  std::string kind;          ///< "loop", "pool" or "blocking_pool".
  std::string backend;       ///< A loop's: "io_uring" or "epoll".
  std::string backend_note;  ///< Why a loop fell back to epoll.
  std::size_t threads = 0;
  /// How far behind the executor is: the longer of the current run's age and the latest wait in the queue. Zero
  /// while a thread is idle; it keeps rising while all are stuck.
  std::chrono::nanoseconds lag{};
  std::chrono::nanoseconds cpu_time{};
  std::uint64_t queue_depth = 0;
  std::uint64_t tasks_created = 0;
  std::uint64_t tasks_live = 0;
  std::uint64_t steals = 0;  ///< On a pool: how often a worker took work from another.
  std::uint64_t steals_across_nodes = 0;
  std::uint64_t errors = 0;             ///< Reports to `on_error`.
  std::vector<handler_stats> handlers;  ///< Longest total run time first.
};

}  // namespace heddle
