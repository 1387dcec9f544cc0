#pragma once

#include <cstddef>
#include <string_view>

#include <heddle/core/clock.hpp>
#include <heddle/core/spin_lock.hpp>
#include <heddle/grpc/stats.hpp>

#include "core/histogram.hpp"

namespace heddle::detail::rpc {

/// One method's statistics, which are also its limit on calls in flight. Any thread.
class method_counters {
 public:
  explicit method_counters(std::string_view name) { counts_.name = name; }

  /// False, and the call has been counted as refused, if `limit` calls are in flight. Otherwise one `end` must follow.
  bool begin(std::size_t limit = 0) noexcept;
  void end(grpc::StatusCode code, clock::time_point began) noexcept;
  void count_retry() noexcept;

  [[nodiscard]] bool is_idle() const noexcept;
  [[nodiscard]] rpc_method_stats read() const;

 private:
  mutable spin_lock lock_;
  rpc_method_stats counts_;
  histogram latency_;
};

}  // namespace heddle::detail::rpc
