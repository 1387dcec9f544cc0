#include "console/documents.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include <nlohmann/json.hpp>

#include <heddle/core/wait_stats.hpp>
#include <heddle/observe/trace.hpp>

#include "observe/rpc_log.hpp"

namespace heddle::detail::web {
namespace {

using nlohmann::json;

constexpr std::size_t max_listed_rows = 200;
constexpr std::size_t max_listed_tasks = 20;

double in_seconds(std::chrono::nanoseconds length) { return std::chrono::duration<double>{length}.count(); }

std::string written(const json& document) {
  return document.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

json described(const duration_stats& stats);
json described(const handler_stats& stats);
json described(const thread_stats& stats);
json described(const executor_stats& stats);
json described(const stage_stats& stats);
json described(const pipeline_stats& stats);
json described(const wait_stats& stats);
json described(const rpc_totals& totals);
json described(const stall& report);
json described(const await_frame& frame);
json described(const task_entry& entry);
json described(const task_group& group);
json described(const deadlock_step& step);

template <class Item>
json described(const std::vector<Item>& items, std::size_t most = SIZE_MAX) {
  json list = json::array();
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i) list.push_back(described(items[i]));
  return list;
}

json described(const duration_stats& stats) {
  return {{"total", in_seconds(stats.total)}, {"max", in_seconds(stats.max)}, {"p50", in_seconds(stats.p50)},
          {"p90", in_seconds(stats.p90)},     {"p99", in_seconds(stats.p99)}, {"p999", in_seconds(stats.p999)}};
}

json described(const handler_stats& stats) {
  return {{"name", stats.name},
          {"posted", stats.posted},
          {"waiting", stats.waiting},
          {"running", stats.running},
          {"count", stats.count},
          {"failed", stats.failed},
          {"tasks_live", stats.tasks_live},
          {"queue", described(stats.queue)},
          {"run", described(stats.run)}};
}

json described(const thread_stats& stats) {
  return {{"id", stats.id},
          {"running", stats.running},
          {"lag", in_seconds(stats.lag)},
          {"cpu_time", in_seconds(stats.cpu_time)},
          {"busy_time", in_seconds(stats.busy_time)},
          {"runs", stats.runs},
          {"stalls", stats.stalls},
          {"is_stalled", stats.is_stalled}};
}

json described(const executor_stats& stats) {
  std::uint64_t tasks_active = 0;
  std::chrono::nanoseconds queue_time{};
  for (const handler_stats& handler : stats.handlers) {
    tasks_active += std::min(handler.tasks_live, handler.running + handler.waiting);
    queue_time += handler.queue.total;
  }
  return {{"id", stats.id},
          {"name", stats.name},
          {"kind", stats.kind},
          {"backend", stats.backend},
          {"backend_note", stats.backend_note},
          {"threads", stats.threads},
          {"max_threads", stats.max_threads},
          {"max_queued", stats.max_queued},
          {"lag", in_seconds(stats.lag)},
          {"cpu_time", in_seconds(stats.cpu_time)},
          {"queue_time", in_seconds(queue_time)},
          {"queue_depth", stats.queue_depth},
          {"tasks_created", stats.tasks_created},
          {"tasks_live", stats.tasks_live},
          {"tasks_active", tasks_active},
          {"steals", stats.steals},
          {"steals_across_nodes", stats.steals_across_nodes},
          {"errors", stats.errors},
          {"stalls", stats.stalls},
          {"is_stuck", stats.is_stuck},
          {"per_thread", described(stats.per_thread)},
          {"handler_count", stats.handlers.size()},
          {"handlers", described(stats.handlers, max_listed_rows)}};
}

json described(const stage_stats& stats) {
  return {{"name", stats.name},
          {"concurrency", stats.concurrency},
          {"queued", stats.queued},
          {"capacity", stats.capacity},
          {"received", stats.received},
          {"emitted", stats.emitted},
          {"busy", in_seconds(stats.busy)},
          {"starved", in_seconds(stats.starved)},
          {"blocked", in_seconds(stats.blocked)}};
}

json described(const pipeline_stats& stats) {
  return {{"id", stats.id}, {"name", stats.name}, {"stages", described(stats.stages)}};
}

json described(const wait_stats& stats) {
  return {{"name", stats.name},
          {"waiting", stats.waiting},
          {"count", stats.count},
          {"cancelled", stats.cancelled},
          {"time", described(stats.time)}};
}

json described(const rpc_totals& totals) {
  const rpc_counts& counts = totals.counts;
  json ended = json::object();
  for (std::size_t code = 0; code < counts.ended.size(); ++code) {
    if (counts.ended[code] != 0) ended[rpc_code_names[code]] = counts.ended[code];
  }
  return {{"side", totals.side},       {"method", totals.method},
          {"started", counts.started}, {"in_flight", counts.in_flight},
          {"ended", std::move(ended)}, {"over_limit", counts.over_limit},
          {"retries", counts.retries}, {"latency", described(totals.latency)}};
}

json described(const stall& report) {
  return {{"executor", report.executor},
          {"handler", report.handler},
          {"thread_id", report.thread_id},
          {"noticed_at", in_seconds(report.noticed_at.time_since_epoch())},
          {"elapsed", in_seconds(report.elapsed)},
          {"cause", to_string(report.cause)},
          {"system_call", report.system_call},
          {"advice", report.advice},
          {"backtrace", report.frames}};
}

json described(const await_frame& frame) {
  return {{"function", frame.function}, {"file", frame.file}, {"line", frame.line}};
}

json described(const task_entry& entry) { return {{"id", entry.id}, {"age", in_seconds(entry.age)}}; }

json described(const task_group& group) {
  return {{"executor", group.executor},
          {"name", group.name},
          {"state", to_string(group.state)},
          {"is_cancelled", group.is_cancelled},
          {"waits_on", group.waits_on},
          {"chain", described(group.chain)},
          {"omitted_frames", group.omitted_frames},
          {"parent", group.parent ? json(*group.parent) : json{}},
          {"count", group.count},
          {"tasks", described(group.tasks, max_listed_tasks)}};
}

json described(const deadlock_step& step) {
  return {{"id", step.id}, {"group", step.group}, {"is_presumed", step.is_presumed}};
}

}  // namespace

std::string metrics_json(census& source) {
  return written({{"executors", described(source.executors())},
                  {"pipelines", described(source.pipelines())},
                  {"waits", described(wait_snapshot(), max_listed_rows)},
                  {"rpcs", described(rpc_snapshot())},
                  {"clock", in_seconds(clock::now().time_since_epoch())},
                  {"process", {{"name", program_invocation_short_name}, {"id", ::getpid()}}},
                  {"stall_threshold", in_seconds(stall_threshold())},
                  {"is_tracing", is_tracing()}});
}

std::string health_json(const std::vector<executor_stats>& stuck) {
  json list = json::array();
  for (const executor_stats& each : stuck) {
    list.push_back({{"name", each.name}, {"lag", in_seconds(each.lag)}, {"per_thread", described(each.per_thread)}});
  }
  return written({{"healthy", stuck.empty()}, {"stuck", std::move(list)}});
}

std::string stalls_json(const std::vector<stall>& stalls) { return written({{"stalls", described(stalls)}}); }

std::string tasks_json(const task_dump& dump) {
  return written({{"task_count", dump.task_count},
                  {"groups", described(dump.groups)},
                  {"unavailable", dump.unavailable},
                  {"deadlocks", described(dump.deadlocks)}});
}

}  // namespace heddle::detail::web
