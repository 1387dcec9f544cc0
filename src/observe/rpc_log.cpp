#include "observe/rpc_log.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "core/process_wide.hpp"

namespace heddle::detail {

/// The logs of one side and method.
struct rpc_log::family {
  intrusive_list<rpc_log> living;
  rpc_counts retired_counts;
  histogram retired_latency;
};

struct rpc_log::families {
  spin_lock lock;
  std::map<std::pair<std::string, std::string>, family> by_name;
};

rpc_log::rpc_log(std::string_view side, std::string_view method) {
  std::pair<std::string, std::string> name{side, method};
  auto& all = process_wide<families>();
  const spin_lock::guard guard{all.lock};
  family_ = &all.by_name[std::move(name)];
  family_->living.push_back(*this);
}

rpc_log::~rpc_log() {
  const spin_lock::guard guard{process_wide<families>().lock};
  add_to(family_->retired_counts, family_->retired_latency);
  unlink();
}

void rpc_log::add_to(rpc_counts& counts, histogram& latency) const noexcept {
  // In a child of `fork` these calls are the parent's, and `lock_` may be held by a thread that is not there.
  if (generation_ != fork_generation.load(std::memory_order_relaxed)) return;
  const spin_lock::guard guard{lock_};
  counts.started += counts_.started;
  counts.in_flight += counts_.in_flight;
  std::ranges::transform(counts.ended, counts_.ended, counts.ended.begin(), std::plus{});
  counts.over_limit += counts_.over_limit;
  counts.retries += counts_.retries;
  latency.merge(latency_);
}

std::vector<rpc_totals> rpc_snapshot() {
  std::vector<rpc_totals> rows;
  if (is_simulated()) return rows;
  auto& all = process_wide<rpc_log::families>();
  const spin_lock::guard guard{all.lock};
  for (const auto& [name, logs] : all.by_name) {
    rpc_counts counts = logs.retired_counts;
    histogram latency;
    latency.merge(logs.retired_latency);
    logs.living.for_each([&](const rpc_log& each) { each.add_to(counts, latency); });
    rows.push_back({name.first, name.second, counts, latency.summary()});
  }
  return rows;
}

}  // namespace heddle::detail
