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
  const row* const running = thread.current();
  thread_stats& own = threads_.emplace_back();
  own.id = thread.watch.thread_id.get();
  own.lag = std::chrono::nanoseconds{thread.lag()};
  own.cpu_time = std::chrono::nanoseconds{thread.cpu_time()};
  own.stalls = thread.watch.stalls.get();
  own.is_stalled = thread.is_stalled();
  if (const std::int64_t since = thread.busy_since(); since != 0 && running != nullptr) {
    own.running = running->name.text();
    own.busy_time = clock::now() - time_at(since);
  }
  for (const row* counts = thread.rows().newest(); counts != nullptr; counts = counts->older) {
    if (counts->count.get() == 0 && counts->tasks_ended.get() == 0) continue;
    totals& sum = totals_[counts->name.text()];
    sum.counts.running += counts == running ? 1 : 0;
    sum.counts.count += counts->count.get();
    own.runs += counts->count.get();
    own.busy_time += std::chrono::nanoseconds{counts->timings->run.total()};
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
  stats.per_thread = threads_;
  for (const thread_stats& thread : threads_) {
    stats.cpu_time += thread.cpu_time;
    stats.stalls += thread.stalls;
  }
  stats.is_stuck =
      std::ranges::any_of(threads_, &thread_stats::is_stalled) &&
      std::ranges::all_of(threads_, [](const thread_stats& each) { return each.is_stalled || each.id == 0; });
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
