#include <heddle/observe/snapshot.hpp>

#include <algorithm>

#include "core/executor_core.hpp"
#include "observe/text.hpp"

namespace heddle {
namespace {

using detail::append;
using detail::escaped;
using detail::readable;

void append_heading(std::string& table, const executor_stats& executor) {
  const std::string detail = executor.backend.empty() ? fmt::format("threads {}", executor.threads) : executor.backend;
  append(table, "{} ({}, {}): lag {}, queued {}, cpu {}, tasks {} live of {}, errors {}\n", escaped(executor.name),
         executor.kind, detail, readable(executor.lag), executor.queue_depth, readable(executor.cpu_time),
         executor.tasks_live, executor.tasks_created, executor.errors);
  if (executor.steals != 0) {
    append(table, "  steals {}, across nodes {}\n", executor.steals, executor.steals_across_nodes);
  }
  if (executor.stalls != 0) append(table, "  stalls {}{}\n", executor.stalls, executor.is_stuck ? ", stuck now" : "");
  if (!executor.backend_note.empty()) append(table, "  {}\n", executor.backend_note);
}

void append_handlers(std::string& table, const std::vector<handler_stats>& handlers) {
  if (handlers.empty()) return;
  std::size_t width = std::string_view{"handler"}.size();
  for (const handler_stats& handler : handlers) width = std::max(width, escaped(handler.name).size());
  const auto line = [&](const std::string& name, const auto&... cells) {
    append(table, "  {:<{}}", name, width);
    (append(table, " {:>10}", cells), ...);
    table += '\n';
  };
  line("handler", "runs", "waiting", "failed", "run total", "run p50", "run p99", "run max", "queue p50", "queue p99",
       "queue max");
  for (const handler_stats& row : handlers) {
    line(escaped(row.name), row.count, row.waiting, row.failed, readable(row.run.total), readable(row.run.p50),
         readable(row.run.p99), readable(row.run.max), readable(row.queue.p50), readable(row.queue.p99),
         readable(row.queue.max));
  }
}

}  // namespace

std::vector<executor> executors() { return detail::executor_core::all(); }

void resize(const executor& resized, std::size_t threads) {
  resized.core().require_not_inherited();
  resized.core().resize(threads);
}

std::vector<executor_stats> snapshot() {
  std::vector<executor_stats> all;
  for (const executor& each : executors()) all.push_back(each.stats());
  return all;
}

std::string to_table(std::span<const executor_stats> executors) {
  std::string table;
  for (const executor_stats& executor : executors) {
    if (!table.empty()) table += '\n';
    append_heading(table, executor);
    append_handlers(table, executor.handlers);
  }
  return table;
}

}  // namespace heddle
