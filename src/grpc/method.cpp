#include <heddle/grpc/method.hpp>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>
#include <grpcpp/channel.h>

namespace heddle::detail::rpc {
namespace {

/// Generated code keeps its methods' paths to itself, except that a stub registers each with its channel.
class path_recorder final : public grpc::ChannelInterface {
 public:
  std::vector<std::string> paths;

 private:
  void* RegisterMethod(const char* path) override {
    paths.emplace_back(path);
    return nullptr;
  }

  // A stub's constructor calls none of these.
  grpc_connectivity_state GetState(bool) override { return GRPC_CHANNEL_SHUTDOWN; }
  grpc::internal::Call CreateCall(const grpc::internal::RpcMethod&, grpc::ClientContext*,
                                  grpc::CompletionQueue*) override {
    return {};
  }
  void PerformOpsOnCall(grpc::internal::CallOpSetInterface*, grpc::internal::Call*) override {}
  void NotifyOnStateChangeImpl(grpc_connectivity_state, gpr_timespec, grpc::CompletionQueue*, void*) override {}
  bool WaitForStateChangeImpl(grpc_connectivity_state, gpr_timespec) override { return false; }
};

}  // namespace

const method_info& identify_method(std::string_view signature, stub_maker make_stub, method_kind kind) {
  // Both compilers end the signature with "= &package::Service::Stub::Method]".
  std::string_view member = signature.substr(signature.rfind(':') + 1);
  member = member.substr(0, member.find(']'));

  const auto recorder = std::make_shared<path_recorder>();
  make_stub(recorder);
  const std::string ending = fmt::format("/{}", member);
  const auto path = std::ranges::find_if(recorder->paths, [&](const auto& each) { return each.ends_with(ending); });
  if (path == recorder->paths.end()) {
    throw std::logic_error{fmt::format("heddle: the stub has no gRPC method that matches {}", signature)};
  }
  return *new method_info{*path, kind};
}

}  // namespace heddle::detail::rpc
