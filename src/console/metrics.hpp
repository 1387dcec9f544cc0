#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include "console/census.hpp"

namespace heddle::detail::web {

/// The first this many handlers that an executor is seen with get series of their own; the rest share one. A name never
/// moves between the two, so no counter falls. Likewise for the process's locks and channels.
inline constexpr std::size_t max_named_series = 100;

class metrics final : public prometheus::Collectable {
 public:
  explicit metrics(std::shared_ptr<census> source) : source_{std::move(source)} {}

  std::vector<prometheus::MetricFamily> Collect() const override;
  /// In Prometheus's text format.
  [[nodiscard]] std::string text() const;

 private:
  std::shared_ptr<census> source_;
  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, std::set<std::string>> named_handlers_;  ///< By executor.
  mutable std::set<std::string> named_waits_;
};

}  // namespace heddle::detail::web
