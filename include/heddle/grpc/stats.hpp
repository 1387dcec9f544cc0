#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <grpcpp/support/status.h>

#include <heddle/core/stats.hpp>

namespace heddle {

/// One method's calls, on one server or client. `started` is always `in_flight` plus the sum of `ended`.
struct rpc_method_stats {
  std::string name;  ///< As in "package.Service/Method".
  std::uint64_t started = 0;
  std::uint64_t in_flight = 0;
  std::array<std::uint64_t, grpc::StatusCode::UNAUTHENTICATED + 1> ended{};  ///< By status code.
  std::uint64_t over_limit = 0;  ///< On a server: refused by `max_in_flight`. They are in `ended`, but not `latency`.
  std::uint64_t retries = 0;     ///< On a client: attempts after a call's first.
  duration_stats latency;        ///< On a server, from arrival until the handler's end; on a client, the whole call.
};

struct rpc_stats {
  /// The row for "package.Service/Method", or the first for "Method"; all zero if there is none.
  [[nodiscard]] rpc_method_stats method(std::string_view name) const;

  std::vector<rpc_method_stats> methods;  ///< Sorted by name.
};

/// A table for people, with a line for each method.
[[nodiscard]] std::string to_table(const rpc_stats& stats);

}  // namespace heddle
