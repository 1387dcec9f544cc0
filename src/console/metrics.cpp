#include "console/metrics.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <sstream>

#include <prometheus/text_serializer.h>

#include <heddle/console.hpp>
#include <heddle/core/label.hpp>
#include <heddle/core/wait_stats.hpp>
#include <heddle/observe/stall.hpp>

#include "observe/rpc_log.hpp"

namespace heddle::detail::web {
namespace {

using label_list = std::vector<prometheus::ClientMetric::Label>;

/// Gathers samples into families. Names are given without the prefix that all share.
class family_list {
 public:
  /// Durations are written in seconds.
  template <class Value>
  void counter(std::string_view name, const char* help, const label_list& labels, Value value) {
    add(name, help, prometheus::MetricType::Counter, labels).counter.value = as_number(value);
  }
  template <class Value>
  void gauge(std::string_view name, const char* help, const label_list& labels, Value value) {
    add(name, help, prometheus::MetricType::Gauge, labels).gauge.value = as_number(value);
  }

  void histogram(std::string_view name, const char* help, const label_list& labels, const duration_stats& durations) {
    auto& made = add(name, help, prometheus::MetricType::Histogram, labels).histogram;
    made.sample_count = durations.samples;
    made.sample_sum = as_number(durations.total);
    for (std::size_t i = 0; i < durations.buckets.size(); ++i) {
      made.bucket.push_back({durations.buckets[i], static_cast<double>(duration_stats::bucket_bounds[i]) / 1e9});
    }
    made.bucket.push_back({durations.samples, std::numeric_limits<double>::infinity()});
  }

  std::vector<prometheus::MetricFamily> take() && { return std::move(families_); }

 private:
  static double as_number(std::uint64_t count) { return static_cast<double>(count); }
  static double as_number(std::chrono::nanoseconds length) { return std::chrono::duration<double>{length}.count(); }

  prometheus::ClientMetric& add(std::string_view name, const char* help, prometheus::MetricType type,
                                const label_list& labels) {
    const auto [place, is_new] = places_.try_emplace(name, families_.size());
    if (is_new) families_.push_back({"heddle_" + std::string{name}, help, type, {}});
    prometheus::ClientMetric& sample = families_[place->second].metric.emplace_back();
    sample.label = labels;
    return sample;
  }

  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string_view, std::size_t> places_;
};

// The sums below cover only what the series use.
void add_to(duration_stats& sum, const duration_stats& part) {
  sum.total += part.total;
  sum.samples += part.samples;
  std::ranges::transform(sum.buckets, part.buckets, sum.buckets.begin(), std::plus{});
}

void add_to(handler_stats& sum, const handler_stats& part) {
  sum.posted += part.posted;
  sum.waiting += part.waiting;
  sum.count += part.count;
  sum.failed += part.failed;
  sum.tasks_live += part.tasks_live;
  add_to(sum.queue, part.queue);
  add_to(sum.run, part.run);
}

void add_to(wait_stats& sum, const wait_stats& part) {
  sum.waiting += part.waiting;
  sum.cancelled += part.cancelled;
  add_to(sum.time, part.time);
}

/// Sums `rows` by the name of their series. While `named` has room, it admits new names in the order of `rows`.
template <class Row>
std::map<std::string, Row> by_series(const std::vector<Row>& rows, std::set<std::string>& named) {
  std::map<std::string, Row> series;
  for (const Row& row : rows) {
    const std::string name = valid_utf8(row.name);
    if (named.size() < max_named_series) named.insert(name);
    add_to(series[named.contains(name) ? name : std::string{label::overflow_name}], row);
  }
  return series;
}

void add_executor(family_list& out, const executor_stats& stats) {
  const label_list labels{{"executor", stats.name}};
  out.gauge("executor_info", "An executor's kind, and a loop's back end.",
            {labels[0], {"kind", stats.kind}, {"backend", stats.backend}}, 1U);
  out.gauge("executor_lag_seconds", "How far behind it is; rises while it is stuck.", labels, stats.lag);
  out.gauge("executor_stuck", "1 while every one of its threads is stalled.", labels, stats.is_stuck);
  out.gauge("executor_queue_depth", "Handlers and tasks waiting to run.", labels, stats.queue_depth);
  out.gauge("executor_queue_limit", "Its max_queued; 0 means no limit.", labels, stats.max_queued);
  out.gauge("executor_threads", "Threads that it has now.", labels, stats.threads);
  out.gauge("executor_max_threads", "Threads that it may have.", labels, stats.max_threads);
  out.gauge("executor_tasks", "Tasks that have not ended.", labels, stats.tasks_live);
  out.counter("executor_tasks_created_total", "Tasks created.", labels, stats.tasks_created);
  out.counter("executor_cpu_seconds_total", "Processor time of all its threads.", labels, stats.cpu_time);
  out.counter("executor_stalls_total", "Runs that outlasted the stall threshold.", labels, stats.stalls);
  out.counter("executor_errors_total", "Reports to on_error.", labels, stats.errors);
  if (stats.kind != "pool") return;
  out.counter("executor_steals_total", "Work that one worker took from another.", labels, stats.steals);
  out.counter("executor_steals_across_nodes_total", "Steals between NUMA nodes.", labels, stats.steals_across_nodes);
}

void add_thread(family_list& out, const label_list& labels, const thread_stats& stats) {
  out.counter("thread_cpu_seconds_total", "Processor time.", labels, stats.cpu_time);
  out.counter("thread_busy_seconds_total", "Time in runs, computing or blocked.", labels, stats.busy_time);
}

void add_handler(family_list& out, const label_list& labels, const handler_stats& stats) {
  out.counter("handler_posts_total", "Posts, spawns and wake-ups.", labels, stats.posted);
  out.counter("handler_runs_total", "Runs begun.", labels, stats.count);
  out.counter("handler_failures_total", "Handlers and tasks that ended with an exception.", labels, stats.failed);
  out.gauge("handler_waiting", "Posted and not yet begun.", labels, stats.waiting);
  out.gauge("handler_tasks", "Tasks of this name that have not ended.", labels, stats.tasks_live);
  out.histogram("handler_queue_seconds", "From being posted, woken or due, to running.", labels, stats.queue);
  out.histogram("handler_run_seconds", "From the start of a run to its end or next suspension.", labels, stats.run);
}

void add_stage(family_list& out, const label_list& labels, const stage_stats& stats) {
  out.gauge("stage_workers", "How many items it works on at once.", labels, stats.concurrency);
  out.gauge("stage_queue_depth", "Items waiting for it.", labels, stats.queued);
  out.gauge("stage_queue_limit", "Items that may wait for it.", labels, stats.capacity);
  out.counter("stage_received_total", "Items taken in.", labels, stats.received);
  out.counter("stage_emitted_total", "Items passed on.", labels, stats.emitted);
  out.counter("stage_busy_seconds_total", "Its workers' time in its function.", labels, stats.busy);
  out.counter("stage_starved_seconds_total", "Its workers' time waiting for input.", labels, stats.starved);
  out.counter("stage_blocked_seconds_total", "Its workers' time waiting to pass items on.", labels, stats.blocked);
}

void add_waits(family_list& out, const label_list& labels, const wait_stats& stats) {
  out.gauge("wait_tasks", "Tasks waiting for a lock or channel of this name.", labels, stats.waiting);
  out.counter("wait_cancellations_total", "Waits that were cancelled or timed out.", labels, stats.cancelled);
  out.histogram("wait_seconds", "Waits that have ended.", labels, stats.time);
}

void add_rpcs(family_list& out, const rpc_totals& totals) {
  const label_list labels{{"side", totals.side}, {"method", totals.method}};
  const rpc_counts& counts = totals.counts;
  out.counter("rpc_started_total", "gRPC calls begun.", labels, counts.started);
  out.gauge("rpc_in_flight", "gRPC calls begun and not ended.", labels, counts.in_flight);
  // Zeros too: `rate` would miss the first failure if its series began at 1.
  for (std::size_t code = 0; code < counts.ended.size(); ++code) {
    out.counter("rpc_ended_total", "gRPC calls ended, by status.",
                {labels[0], labels[1], {"code", std::string{rpc_code_names[code]}}}, counts.ended[code]);
  }
  out.histogram("rpc_seconds", "From a call's start or arrival to its end.", labels, totals.latency);
  if (totals.side == "server") {
    out.counter("rpc_over_limit_total", "Calls refused by max_in_flight.", labels, counts.over_limit);
  } else {
    out.counter("rpc_retries_total", "Attempts after a call's first.", labels, counts.retries);
  }
}

}  // namespace

std::vector<prometheus::MetricFamily> metrics::Collect() const {
  const std::scoped_lock lock{mutex_};
  family_list out;
  out.gauge("stall_threshold_seconds", "How long a run may hold its thread.", {}, stall_threshold());
  decltype(named_handlers_) of_the_living;
  for (const executor_stats& executor : source_->executors()) {
    add_executor(out, executor);
    for (std::size_t index = 0; const thread_stats& thread : executor.per_thread) {
      add_thread(out, {{"executor", executor.name}, {"thread", std::to_string(index++)}}, thread);
    }
    std::set<std::string>& named = of_the_living[executor.id] = std::move(named_handlers_[executor.id]);
    for (const auto& [name, sum] : by_series(executor.handlers, named)) {
      add_handler(out, {{"executor", executor.name}, {"handler", name}}, sum);
    }
  }
  named_handlers_ = std::move(of_the_living);
  for (const pipeline_stats& each : source_->pipelines()) {
    for (std::size_t index = 0; const stage_stats& stage : each.stages) {
      add_stage(out,
                {{"pipeline", each.name}, {"position", std::to_string(index++)}, {"stage", valid_utf8(stage.name)}},
                stage);
    }
  }
  for (const auto& [name, sum] : by_series(wait_snapshot(), named_waits_)) add_waits(out, {{"name", name}}, sum);
  for (const rpc_totals& each : rpc_snapshot()) add_rpcs(out, each);
  return std::move(out).take();
}

std::string metrics::text() const {
  std::ostringstream out;
  prometheus::TextSerializer{}.Serialize(out, Collect());
  return std::move(out).str();
}

}  // namespace heddle::detail::web

std::shared_ptr<prometheus::Collectable> heddle::make_prometheus_collectable() {
  return std::make_shared<detail::web::metrics>(std::make_shared<detail::web::census>());
}
