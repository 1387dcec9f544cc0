#pragma once

#include <cstddef>
#include <string_view>

#include <heddle/core/clock.hpp>
#include <heddle/grpc/stats.hpp>

#include "observe/rpc_log.hpp"

namespace heddle::detail::rpc {

/// One method's statistics, which are also its limit on calls in flight. Any thread.
class method_counters : rpc_log {
 public:
  method_counters(std::string_view side, std::string_view name) : rpc_log{side, name}, name_{name} {}

  /// False, and the call has been counted as refused, if `limit` calls are in flight. Otherwise one `end` must follow.
  bool begin(std::size_t limit = 0) noexcept;
  void end(grpc::StatusCode code, clock::time_point began) noexcept;
  void count_retry() noexcept;

  [[nodiscard]] bool is_idle() const noexcept;
  [[nodiscard]] rpc_method_stats read() const;

 private:
  std::string_view name_;  ///< Its `method_info` is never destroyed.
};

}  // namespace heddle::detail::rpc
