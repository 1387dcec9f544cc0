#pragma once

#include <chrono>
#include <string>

namespace control_plane::rpc {

struct agent_options {
  std::string server;  ///< A gRPC target, such as "127.0.0.1:7001".
  std::string node_id;
  std::chrono::milliseconds beat_interval{1000};
};

/// Sends heartbeats until SIGTERM or SIGINT, and prints a line whenever they begin or cease to get through. It outlasts
/// any outage of the server, but throws if the server refuses the id.
void run_agent(const agent_options& options);

}  // namespace control_plane::rpc
