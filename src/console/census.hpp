#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/core/stats.hpp>
#include <heddle/flow/pipeline.hpp>
#include <heddle/observe/tasks.hpp>

namespace heddle::detail::web {

/// The names of the console's own executors start with this. It leaves them out of statistics and dumps.
inline constexpr std::string_view own_name = "heddle-console";

/// `text` with U+FFFD for whatever is not UTF-8. Prometheus drops a whole scrape for one such byte.
[[nodiscard]] std::string valid_utf8(const std::string& text);

/// Names things that come and go so that no two have the same name at once, and each keeps its name for life: a second
/// "io" is "io#2". Names are used again, so short-lived things do not make ever more series.
class distinct_names {
 public:
  /// `living` is all there are now, each with `id` and `name`.
  template <class Stats>
  void rename(std::vector<Stats>& living) {
    std::map<std::uint64_t, std::string> wanted;
    for (const Stats& each : living) wanted.emplace(each.id, each.name);
    assign(wanted);
    for (Stats& each : living) each.name = names_.at(each.id);
  }

 private:
  void assign(const std::map<std::uint64_t, std::string>& wanted);

  std::map<std::uint64_t, std::string> names_;
};

/// The process's statistics, under distinct names in valid UTF-8. Any thread.
class census {
 public:
  /// A program may run a pipeline for each request, so only the oldest this many are shown.
  static constexpr std::size_t max_pipelines = 100;

  [[nodiscard]] std::vector<executor_stats> executors();
  [[nodiscard]] std::vector<pipeline_stats> pipelines();

 private:
  std::mutex mutex_;  // Held while reading too: an older reading would make `distinct_names` forget a newcomer.
  distinct_names executor_names_;
  distinct_names pipeline_names_;
};

/// `collect_tasks`, without the console's own.
[[nodiscard]] task_dump hosts_tasks();

}  // namespace heddle::detail::web
