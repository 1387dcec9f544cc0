#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <heddle/console.hpp>
#include <heddle/heddle.hpp>
#include <optional>

#include "modules/cluster.hpp"
#include "resp/connection.hpp"

#ifdef CONTROL_PLANE_HAS_GRPC
#include <heddle/grpc/server.hpp>

#include "rpc/agent.hpp"
#include "rpc/services.hpp"
#endif

namespace control_plane {
namespace {

struct server_options {
  int port = 6379;
  std::optional<int> console_port;
  std::chrono::milliseconds stall_timeout{10000};
  std::chrono::milliseconds drain_timeout{5000};
  std::chrono::milliseconds watchdog{100};
  cluster_options modules;
#ifdef CONTROL_PLANE_HAS_GRPC
  std::optional<int> grpc_port;
  rpc::agent_options agent;
#endif
};

void declare_flags(CLI::App& flags, server_options& options) {
  const auto add_duration = [&flags](const char* name, std::chrono::milliseconds& value, int least, const char* help) {
    return flags
        .add_option_function<int>(
            name, [&value](int count) { value = std::chrono::milliseconds{count}; }, help)
        ->check(CLI::Range(least, 86'400'000))
        ->default_str(std::to_string(value.count()));
  };
  flags.option_defaults()->always_capture_default()->take_last();
  flags.add_option("--port", options.port, "Port on 127.0.0.1; 0 picks a free one")->check(CLI::Range(0, 65535));
  flags
      .add_option("--console-port", options.console_port, "Serve the dashboard and metrics there; 0 picks a free port")
      ->check(CLI::Range(0, 65535));
  flags.add_option("--shards", options.modules.shards, "Loops for connections and keys")->check(CLI::Range(1, 256));
  flags.add_flag("--shared-loop", options.modules.shared_loop, "Put every module on one loop, for comparison");
  flags.add_option("--preload-tasks", options.modules.preloaded_tasks, "Made-up rows that the task table starts with")
      ->check(CLI::Range(0, 100'000'000));
  add_duration("--node-timeout-ms", options.modules.node_timeout, 10, "Silence after which a node is dead");
  add_duration("--stall-timeout-ms", options.stall_timeout, 1, "Time that a client may leave too much unread");
  add_duration("--drain-timeout-ms", options.drain_timeout, 0, "Time that clients get to finish after SIGTERM");
  add_duration("--watchdog-ms", options.watchdog, 1, "Time after which a handler that holds its thread is reported");
#ifdef CONTROL_PLANE_HAS_GRPC
  auto* const grpc_port =
      flags.add_option("--grpc-port", options.grpc_port, "Serve gRPC there too; 0 picks a free port")
          ->check(CLI::Range(0, 65535));
  auto* const agent =
      flags.add_option("--agent", options.agent.server, "Serve nothing, and send heartbeats to this gRPC address")
          ->type_name("HOST:PORT")
          ->excludes(grpc_port);
  agent->needs(flags.add_option("--node-id", options.agent.node_id, "The agent's name")->needs(agent));
  add_duration("--beat-interval-ms", options.agent.beat_interval, 1, "Time between the agent's heartbeats")
      ->needs(agent);
#endif
}

/// The gRPC server, if this build has one and it was asked for.
class grpc_front_end {
 public:
#ifdef CONTROL_PLANE_HAS_GRPC
  grpc_front_end(cluster& modules, const server_options& options) {
    if (!options.grpc_port) return;
    // A long scan of the task table is no sign of ill health.
    server_.emplace(rpc::bind_services(modules),
                    heddle::rpc_server_options{.address = fmt::format("127.0.0.1:{}", *options.grpc_port),
                                               .drain_timeout = options.drain_timeout,
                                               .unhealthy_after = options.modules.node_timeout});
  }
  void announce() const {
    if (server_) fmt::print("gRPC on 127.0.0.1:{}\n", server_->port());
  }
  void request_stop() {
    if (server_) server_->request_stop();
  }
  void stop() { server_.reset(); }

 private:
  std::optional<heddle::rpc_server> server_;
#else
  grpc_front_end(cluster& /*modules*/, const server_options& /*options*/) {}
  void announce() const {}
  void request_stop() {}
  void stop() {}
#endif
};

void run(const server_options& options) {
  heddle::signal_set stop{SIGTERM, SIGINT};
  auto listener = heddle::tcp_listener::bind(fmt::format("127.0.0.1:{}", options.port));
  std::optional<heddle::loop> exit_timer;  // Outlives the modules.
  std::optional<heddle::console> console;
  if (options.console_port) console.emplace(heddle::console_options{.port = *options.console_port});
  cluster modules{options.modules};
  grpc_front_end second_port{modules, options};
  fmt::print("listening on 127.0.0.1:{}\n", listener.port());
  if (console) fmt::print("dashboard at {}\n", console->url());
  second_port.announce();
  (void)std::fflush(stdout);

  const auto handler = [&](heddle::tcp_stream stream) {
    return resp::serve_connection(modules, std::move(stream), options.stall_timeout);
  };
  const heddle::serve_options terms{
      .name = "resp.connection", .drain_timeout = options.drain_timeout, .drain_ends_reads = true};
  const auto signalled = [&]() -> heddle::task<> {
    co_await stop.next();
    second_port.request_stop();
  };
  // The signal cancels serve(), which then drains.
  const auto serve_until_signalled = [&]() -> heddle::task<> {
    co_await heddle::when_any(signalled(), heddle::serve(modules.network, std::move(listener), handler, terms));
  };
  heddle::block_on(modules.main_loop, serve_until_signalled, {.name = "resp.accept"});
  second_port.stop();

  // Every client is done with and nothing is saved, so it is not worth waiting while millions of keys are freed.
  exit_timer.emplace("exit").post_after(std::chrono::seconds{1}, "exit", [] { std::_Exit(EXIT_SUCCESS); });
}

}  // namespace
}  // namespace control_plane

int main(int argc, char** argv) {
  try {
    control_plane::server_options options;
    // The other half is left to the lanes and to the clients, which share the machine.
    options.modules.shards = std::max<std::size_t>(1, heddle::available_cpus() / 2);
    CLI::App flags{"An in-memory cluster control plane that speaks the Redis protocol", "heddle-control-plane"};
    control_plane::declare_flags(flags, options);
    CLI11_PARSE(flags, argc, argv);
    heddle::set_stall_threshold(options.watchdog);
#ifdef CONTROL_PLANE_HAS_GRPC
    if (flags.count("--agent") != 0) {
      control_plane::rpc::run_agent(options.agent);
      return 0;
    }
#endif
    control_plane::run(options);
    return 0;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "heddle-control-plane: %s\n", error.what());
    return 1;
  }
}
