#pragma once

#include <atomic>
#include <cstdint>

#include <heddle/grpc/chaos.hpp>
#include <heddle/grpc/method.hpp>

namespace heddle::detail::rpc {

using chaos::rpc_side;

enum class fault : std::uint8_t { none, before, after };

/// For each new server and client: refuses a simulation, and reads the environment unless that has been done. Throws
/// `std::invalid_argument` if that is malformed.
void prepare_process();

extern std::atomic<bool> has_fault_rules;
fault draw_from_rules(rpc_side side, const method_info& method) noexcept;

/// What is to befall the call that begins now.
inline fault draw_fault(rpc_side side, const method_info& method) noexcept {
  return has_fault_rules.load(std::memory_order_relaxed) ? draw_from_rules(side, method) : fault::none;
}

grpc::Status injected_status(fault injected);

}  // namespace heddle::detail::rpc
