#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/async_stream.h>

#include <heddle/grpc/methods.hpp>

#include "grpc/counters.hpp"

namespace heddle::detail::rpc {

/// Every kind of call is one of these on the wire.
using server_transport = grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

/// What a generated `AsyncService` is, but with only the methods that are bound. gRPC answers UNIMPLEMENTED for the
/// rest, where an `AsyncService` would leave their callers waiting.
class bound_service final : public grpc::Service {
 public:
  /// Returns the method's index.
  int add(const method_info& method) {
    using type = grpc::internal::RpcMethod::RpcType;
    constexpr type types[]{type::NORMAL_RPC, type::SERVER_STREAMING, type::CLIENT_STREAMING, type::BIDI_STREAMING};
    AddMethod(new grpc::internal::RpcServiceMethod{method.path.c_str(), types[static_cast<int>(method.kind)], nullptr});
    MarkMethodRaw(count_);
    return count_++;
  }

  using Service::RequestAsyncBidiStreaming;
  using Service::RequestAsyncServerStreaming;

 private:
  int count_ = 0;
};

/// A bound method of a running server.
struct route : binding {
  route(binding bound, bound_service& service)
      : binding{std::move(bound)}, service{service}, index{service.add(*method)} {}

  const executor& next_place() noexcept {
    return places[places.size() == 1 ? 0 : turn.fetch_add(1, std::memory_order_relaxed) % places.size()];
  }

  bound_service& service;
  const int index;
  const label task_name = options.name.value_or(label{method->name()});
  std::atomic<std::size_t> turn{0};
  method_counters counters{"server", method->name()};
};

}  // namespace heddle::detail::rpc
