#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include <grpcpp/generic/generic_stub.h>

#include <heddle/grpc/client.hpp>

#include "grpc/counters.hpp"
#include "grpc/deadline.hpp"

namespace heddle::detail::rpc {

/// What the copies of a client, and their calls, share.
class client_core : pinned {
 public:
  explicit client_core(std::shared_ptr<grpc::ChannelInterface> channel);

  method_counters& counters_of(const method_info& method);
  [[nodiscard]] rpc_stats stats() const;

  grpc::GenericStub stub;
  grpc::CompletionQueue& queue;

 private:
  mutable std::mutex mutex_;
  std::map<std::string_view, method_counters> counters_;
};

/// For a call that begins now, in the running task if there is one.
clock::time_point deadline_for(const rpc_options& options);
void set_up(grpc::ClientContext& context, const rpc_options& options, clock::time_point deadline);

inline grpc::Status malformed_reply() { return {grpc::INTERNAL, "the reply is missing or malformed"}; }

}  // namespace heddle::detail::rpc
