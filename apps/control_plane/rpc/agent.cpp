#include "rpc/agent.hpp"

#include <control_plane.grpc.pb.h>
#include <fmt/format.h>
#include <grpcpp/create_channel.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <heddle/grpc.hpp>
#include <heddle/heddle.hpp>
#include <optional>

namespace control_plane::rpc {
namespace {

using namespace std::chrono_literals;

heddle::rpc_client connect(const agent_options& options) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // By default gRPC would wait up to two minutes before it tried a restarted server.
  const auto reconnect_pause = static_cast<int>(std::max(options.beat_interval, 100ms).count());
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, reconnect_pause);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, reconnect_pause);
  return heddle::rpc_client{grpc::CreateCustomChannel(options.server, grpc::InsecureChannelCredentials(), arguments)};
}

heddle::task<> send_heartbeats(const agent_options& options, heddle::rpc_client server) {
  v1::Node self;
  self.set_id(options.node_id);
  // A beat that is queued behind a stall still counts if it is not cancelled, so each gets plenty of time.
  const heddle::rpc_options terms{.timeout = std::max<std::chrono::milliseconds>(10s, options.beat_interval)};
  std::optional<bool> was_heard;
  for (heddle::interval beats{options.beat_interval};; co_await beats.next()) {
    std::string trouble;
    try {
      co_await server.call<&v1::Nodes::Stub::Beat>(self, terms);
    } catch (const heddle::rpc_error& error) {
      if (error.code() == grpc::INVALID_ARGUMENT || error.code() == grpc::UNIMPLEMENTED) throw;
      trouble = error.what();
    }
    if (std::exchange(was_heard, trouble.empty()) == trouble.empty()) continue;
    fmt::print("node {:?} {}\n", options.node_id, trouble.empty() ? "is heard" : "is not heard: " + trouble);
    (void)std::fflush(stdout);
  }
}

}  // namespace

void run_agent(const agent_options& options) {
  heddle::signal_set stop{SIGTERM, SIGINT};
  heddle::loop io{"agent"};
  heddle::block_on(io, heddle::when_any(stop.next(), send_heartbeats(options, connect(options))),
                   {.name = "agent.beat"});
}

}  // namespace control_plane::rpc
