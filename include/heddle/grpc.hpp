#pragma once

// gRPC servers and clients for tasks. Link `heddle::grpc`.
// The names begin with `rpc_`, and there is no namespace `heddle::grpc`, so `grpc::` always means gRPC's own.
#include <heddle/grpc/chaos.hpp>
#include <heddle/grpc/client.hpp>
#include <heddle/grpc/errors.hpp>
#include <heddle/grpc/methods.hpp>
#include <heddle/grpc/server.hpp>
#include <heddle/grpc/stats.hpp>
