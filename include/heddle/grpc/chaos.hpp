#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Failures by gRPC method, to try out retries and idempotence in a real process. HEDDLE_CHAOS_GRPC gives the first
// setting for servers, and HEDDLE_CHAOS_GRPC_CLIENT for clients. Each is announced on standard error, holds for the
// whole process, and draws from HEDDLE_SEED. Any thread may call these.
namespace heddle::chaos {

enum class rpc_side : std::uint8_t { server, client };

/// The caller sees UNAVAILABLE either way.
struct rpc_failure {
  double before = 0;                     ///< The chance, from 0 to 1, that a call fails without reaching its handler.
  double after = 0;                      ///< The chance that it fails after its handler has run.
  std::optional<std::uint64_t> count{};  ///< The most failures of each method. Default: no limit.
};

/// `method` is "package.Service/Method", "Method" or "*", and the most exact one applies. It starts that side's counts
/// afresh. Throws `std::invalid_argument` for a negative chance, or if the two add up to more than 1.
void set_rpc_failure(std::string_view method, const rpc_failure& failure, rpc_side side = rpc_side::server);

/// Replaces one side's failures with a list of `method=count:before:after`, with the chances in whole percent and -1
/// for no limit, such as "Beat=3:50:50,*=-1:1:0". Throws `std::invalid_argument`, quoting the entry and changing
/// nothing, if one is malformed.
void set_rpc_failures(std::string_view list, rpc_side side = rpc_side::server);

/// On both sides.
void clear_rpc_failures();

}  // namespace heddle::chaos
