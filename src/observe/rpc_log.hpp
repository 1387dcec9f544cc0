#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/core/intrusive_list.hpp>
#include <heddle/core/spin_lock.hpp>
#include <heddle/core/stats.hpp>

#include "core/histogram.hpp"
#include "core/platform.hpp"

// The gRPC bridge counts its calls here and the console reads them, so that neither depends on the other.
namespace heddle::detail {

/// Indexed by gRPC's status codes.
inline constexpr auto rpc_code_names = std::to_array<std::string_view>(
    {"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
     "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED",
     "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"});

/// As in `rpc_method_stats`.
struct rpc_counts {
  std::uint64_t started = 0;
  std::uint64_t in_flight = 0;
  std::array<std::uint64_t, rpc_code_names.size()> ended{};
  std::uint64_t over_limit = 0;
  std::uint64_t retries = 0;
};

/// One method's calls on all the servers, or all the clients, that the process has had.
struct rpc_totals {
  std::string side;  ///< "server" or "client".
  std::string method;
  rpc_counts counts;
  duration_stats latency;
};

/// Sorted by side and method; empty in a simulation. No count falls but `in_flight`. Any thread.
[[nodiscard]] std::vector<rpc_totals> rpc_snapshot();

/// One method's calls on one server or client, which stay in `rpc_snapshot` after it has gone.
///
/// 1. `lock_` guards the figures. It is the only lock that a call takes.
/// 2. The process's lock, which is taken first, guards the link. Under it a log leaves the living and joins the
///    retired in one step, so a snapshot counts it exactly once.
class rpc_log : public list_link {
 public:
  /// A row is never forgotten, so `method` must be a name from the program, never from a peer.
  rpc_log(std::string_view side, std::string_view method);
  ~rpc_log();

 protected:
  mutable spin_lock lock_;
  rpc_counts counts_;
  histogram latency_;

 private:
  friend std::vector<rpc_totals> rpc_snapshot();
  struct family;
  struct families;

  void add_to(rpc_counts& counts, histogram& latency) const noexcept;

  family* family_;
  const std::uint32_t generation_ = fork_generation.load(std::memory_order_relaxed);
};

}  // namespace heddle::detail
