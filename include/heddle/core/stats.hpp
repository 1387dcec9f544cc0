#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// A distribution of durations since the executor started. Percentiles are within 7% and never above `max`.
struct duration_stats {
  /// The upper bounds of `buckets`, in nanoseconds: from a microsecond to ten seconds.
  static constexpr std::array<std::int64_t, 15> bucket_bounds{
      1'000,      5'000,      10'000,      50'000,      100'000,       500'000,       1'000'000,     5'000'000,
      10'000'000, 50'000'000, 100'000'000, 500'000'000, 1'000'000'000, 5'000'000'000, 10'000'000'000};

  std::chrono::nanoseconds total{};
  std::chrono::nanoseconds max{};
  std::chrono::nanoseconds p50{};
  std::chrono::nanoseconds p90{};
  std::chrono::nanoseconds p99{};
  std::chrono::nanoseconds p999{};
  std::uint64_t samples = 0;  ///< How many durations there are. It trails the count of runs by those under way.
  std::array<std::uint64_t, bucket_bounds.size()> buckets{};  ///< Cumulative: how many were within each bound.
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

/// One place for a thread. On a pool it outlasts its thread, and keeps its figures for the next.
struct thread_stats {
  int id = 0;           ///< As in /proc, top and GDB. Zero while the place has no thread.
  std::string running;  ///< The handler's name; empty while idle.
  std::chrono::nanoseconds lag{};
  std::chrono::nanoseconds cpu_time{};
  std::chrono::nanoseconds busy_time{};  ///< In runs, computing or blocked, counting the one under way.
  std::uint64_t runs = 0;
  std::uint64_t stalls = 0;
  bool is_stalled = false;  ///< It is still in a run that the watchdog has found too long.
};

struct executor_stats {
  /// The row of that name; all zero if nothing has been posted under it.
  [[nodiscard]] handler_stats handler(std::string_view handler_name) const;

  std::uint64_t id = 0;  ///< Unique in the process, which a name need not be.
  std::string name;
  std::string kind;          ///< "loop", "pool" or "blocking_pool".
  std::string backend;       ///< A loop's: "io_uring" or "epoll".
  std::string backend_note;  ///< Why a loop fell back to epoll.
  std::size_t threads = 0;
  std::size_t max_threads = 1;  ///< What `resize` last set.
  std::size_t max_queued = 0;   ///< Zero means no limit.
  /// How far behind the executor is: the longer of the current run's age and the latest wait in the queue. Zero
  /// while a thread is idle; it keeps rising while all are stuck.
  std::chrono::nanoseconds lag{};
  std::chrono::nanoseconds cpu_time{};
  std::uint64_t queue_depth = 0;
  std::uint64_t tasks_created = 0;
  std::uint64_t tasks_live = 0;
  std::uint64_t steals = 0;  ///< On a pool: how often a worker took work from another.
  std::uint64_t steals_across_nodes = 0;
  std::uint64_t errors = 0;  ///< Reports to `on_error`.
  std::uint64_t stalls = 0;
  bool is_stuck = false;  ///< Every one of its threads is stalled now.
  std::vector<thread_stats> per_thread;
  std::vector<handler_stats> handlers;  ///< Longest total run time first.
};

}  // namespace heddle
