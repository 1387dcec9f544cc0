#pragma once

#include <map>
#include <string>
#include <vector>

#include <heddle/core/stats.hpp>

#include "core/recorder.hpp"

namespace heddle::detail {

/// Adds up what an executor's writers have recorded, while they go on writing.
class stats_builder {
 public:
  /// Add the threads before the tables of posts: reading runs first keeps them from outnumbering posts.
  void add_thread(const recorder& thread, bool is_running = true);
  void add_posts(const row_table& rows);

  /// Lag is that of the least delayed thread, which is zero if the executor can start another.
  void note_spare_thread() noexcept { lag_ = 0; }

  void finish(executor_stats& stats) const;

 private:
  struct totals {
    handler_stats counts;
    std::uint64_t tasks_created = 0;
    std::uint64_t tasks_ended = 0;
    row_timings timings;
  };

  std::map<std::string, totals> totals_;
  std::int64_t lag_ = -1;
  std::vector<thread_stats> threads_;
};

}  // namespace heddle::detail
