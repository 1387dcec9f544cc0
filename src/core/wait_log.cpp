#include "core/wait_log.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "core/process_wide.hpp"

namespace heddle {
namespace detail {
namespace {

struct wait_logs {
  spin_lock lock;
  std::map<std::string, wait_log> by_name;
};

}  // namespace

wait_log& wait_log::named(label name) {
  std::string text = name.text();
  auto& logs = process_wide<wait_logs>();
  const spin_lock::guard guard{logs.lock};
  return logs.by_name.try_emplace(std::move(text), name).first->second;
}

std::int64_t wait_log::begin() noexcept {
  const std::int64_t now = now_ticks();
  const spin_lock::guard guard{lock_};
  ++begun_;
  return now;
}

void wait_log::end(std::int64_t since, bool was_cancelled) noexcept {
  const std::int64_t waited = now_ticks() - since;
  const spin_lock::guard guard{lock_};
  ++ended_;
  cancelled_ += was_cancelled ? 1 : 0;
  times_.record(waited);
}

void wait_log::describe(wait_stats& row) noexcept {
  const spin_lock::guard guard{lock_};
  row.waiting = begun_ - ended_;
  row.count = ended_;
  row.cancelled = cancelled_;
  row.time = times_.summary();
}

}  // namespace detail

std::vector<wait_stats> wait_snapshot() {
  std::vector<std::pair<const std::string, detail::wait_log>*> entries;
  {
    auto& logs = detail::process_wide<detail::wait_logs>();
    const spin_lock::guard guard{logs.lock};
    for (auto& entry : logs.by_name) entries.push_back(&entry);
  }
  std::vector<wait_stats> rows;
  for (auto* entry : entries) {
    wait_stats& row = rows.emplace_back();
    row.name = entry->first;
    entry->second.describe(row);
  }
  std::ranges::sort(rows, std::greater{}, [](const wait_stats& row) { return row.time.total; });
  return rows;
}

wait_stats waits_on(std::string_view name) {
  wait_stats row;
  row.name = name;
  auto& logs = detail::process_wide<detail::wait_logs>();
  const spin_lock::guard guard{logs.lock};
  if (const auto found = logs.by_name.find(row.name); found != logs.by_name.end()) found->second.describe(row);
  return row;
}

}  // namespace heddle
