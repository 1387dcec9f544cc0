#pragma once

#include <grpcpp/server.h>

#include <heddle/core/clock.hpp>

namespace heddle::detail::rpc {

/// Refuses new calls, waits for the others, and cancels those that are left at `drain_end`.
void shut_down(grpc::Server& server, clock::time_point drain_end) noexcept;

}  // namespace heddle::detail::rpc
