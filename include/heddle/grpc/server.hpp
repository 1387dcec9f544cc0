#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/grpc/methods.hpp>
#include <heddle/grpc/stats.hpp>

namespace grpc {
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace heddle {

struct rpc_server_options {
  /// "host:port" or "unix:path". Port zero picks a free one.
  std::string address = "127.0.0.1:0";
  /// Without any the server speaks plain text, and only on loopback or a Unix socket.
  std::shared_ptr<grpc::ServerCredentials> credentials{};
  std::string name = "grpc";  ///< Of its threads.
  /// Threads that take calls off the network. They run no handlers. Zero means one for every four usable CPUs.
  std::size_t pollers = 0;
  /// How long calls may go on once the server has begun to stop.
  time_span drain_timeout = std::chrono::seconds{5};
  bool serves_health = true;  ///< grpc.health.v1.Health
  /// How far behind a stuck executor must be to count against health. Default: as soon as the watchdog finds it stuck.
  time_span unhealthy_after{};
  /// For all else that gRPC offers: more ports, limits, interceptors, services of its own.
  std::function<void(grpc::ServerBuilder&)> configure{};
};

/// A gRPC server whose handlers are tasks. Any thread may call any member, but only a plain thread one that blocks.
class rpc_server {
 public:
  /// Listens before it returns. Throws `std::invalid_argument` for a bad option, and `std::runtime_error` if gRPC
  /// cannot start.
  explicit rpc_server(rpc_methods methods, const rpc_server_options& options = {});
  /// Calls `stop`, unless `stop_for` has given up. It cannot wait on a loop or pool thread: await `stopped` first.
  ~rpc_server();
  rpc_server(const rpc_server&) = delete;
  rpc_server& operator=(const rpc_server&) = delete;

  [[nodiscard]] std::uint16_t port() const noexcept;
  /// Has a row for every bound method. Never waits for an executor.
  [[nodiscard]] rpc_stats stats() const;

  /// With false, has the health service say NOT_SERVING for one "package.Service", or by default for everything. Calls
  /// are still served. Throws `std::invalid_argument` if no method of that service is bound.
  void set_serving(bool is_serving, std::string_view service = {});

  /// Refuses new calls, and cancels those that outlast `drain_timeout`. Returns at once.
  void request_stop() noexcept;
  /// Calls `request_stop`, and blocks until every handler has ended. No client can prolong that.
  void stop();
  /// Like `stop`, but blocks for `limit` at most, and drains for no more than half of that. Returns the methods whose
  /// handlers have not ended. If there are any, the destructor leaves them to finish by themselves.
  std::vector<std::string> stop_for(time_span limit);
  /// Ends once the server has stopped, and every handler has ended. Cancellation ends the wait.
  task<> stopped() const;

 private:
  std::shared_ptr<detail::rpc::server_core> core_;
};

}  // namespace heddle
