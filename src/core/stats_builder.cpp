#include "core/stats_builder.hpp"

#include <algorithm>
#include <tuple>

namespace heddle {

handler_stats executor_stats::handler(std::string_view handler_name) const {
  const auto found = std::ranges::find(handlers, handler_name, &handler_stats::name);
  if (found != handlers.end()) return *found;
  handler_stats none;
  none.name = handler_name;
  return none;
}

namespace detail {

void stats_builder::add_thread(const recorder& thread, bool is_running) {
  if (is_running) lag_ = lag_ < 0 ? thread.lag() : std::min(lag_, thread.lag());
  cpu_time_ += thread.cpu_time();
  const row* const running = thread.current();
  for (const row* counts = thread.rows().newest(); counts != nullptr; counts = counts->older) {
    if (counts->count.get() == 0 && counts->tasks_ended.get() == 0) continue;
    totals& sum = totals_[counts->name.text()];
    sum.counts.running += counts == running ? 1 : 0;
    sum.counts.count += counts->count.get();
    sum.counts.failed += counts->failed.get();
    sum.tasks_ended += counts->tasks_ended.get();
    sum.timings.queue.merge(counts->timings->queue);
    sum.timings.run.merge(counts->timings->run);
  }
  add_posts(thread.rows());
}

void stats_builder::add_posts(const row_table& rows) {
  for (const row* counts = rows.newest(); counts != nullptr; counts = counts->older) {
    if (counts->posted.get() == 0) continue;
    totals& sum = totals_[counts->name.text()];
    sum.counts.posted += counts->posted.get();
    sum.tasks_created += counts->tasks_created.get();
  }
}

void stats_builder::finish(executor_stats& stats) const {
  stats.lag = std::chrono::nanoseconds{std::max<std::int64_t>(lag_, 0)};
  stats.cpu_time = std::chrono::nanoseconds{cpu_time_};
  for (const auto& [name, sum] : totals_) {
    handler_stats& handler = stats.handlers.emplace_back(sum.counts);
    handler.name = name;
    handler.posted = std::max(handler.posted, handler.count);
    handler.waiting = handler.posted - handler.count;
    handler.tasks_live = std::max(sum.tasks_created, sum.tasks_ended) - sum.tasks_ended;
    handler.queue = sum.timings.queue.summary();
    handler.run = sum.timings.run.summary();
    stats.queue_depth += handler.waiting;
    stats.tasks_created += sum.tasks_created;
    stats.tasks_live += handler.tasks_live;
  }
  std::ranges::sort(stats.handlers, [](const handler_stats& left, const handler_stats& right) {
    return std::tie(right.run.total, left.name) < std::tie(left.run.total, right.name);
  });
}

}  // namespace detail
}  // namespace heddle
