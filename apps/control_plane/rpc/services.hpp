#pragma once

#include <heddle/grpc/methods.hpp>

#include "modules/cluster.hpp"

namespace control_plane::rpc {

/// The services of control_plane.proto, on the modules that the Redis protocol uses. Any gRPC server that is started
/// afterwards offers reflection.
heddle::rpc_methods bind_services(cluster& modules);

}  // namespace control_plane::rpc
