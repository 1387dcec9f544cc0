#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <grpcpp/server.h>

#include <heddle/core/event.hpp>
#include <heddle/grpc/server.hpp>

#include "core/platform.hpp"
#include "grpc/health.hpp"
#include "grpc/route.hpp"

namespace heddle::detail::rpc {

/// A running server. Its owner and its *keeper* thread share it, so the owner can leave a stuck handler behind.
///
/// The keeper does the stopping, since gRPC's blocks: it shuts gRPC's server down, which cancels what outlasts the
/// drain; waits until no call is left; and only then shuts the queues down, on which a late reply would abort.
class server_core : pinned {
 public:
  server_core(rpc_methods methods, const rpc_server_options& options);

  /// Listens and starts the pollers. Even if it throws, `request_stop` and `keep` must follow.
  void start(const rpc_server_options& options);
  /// Waits for `request_stop`, then stops.
  void keep() noexcept;
  /// Only the first request's drain counts. Returns when that drain ends.
  clock::time_point request_stop(time_span longest_drain = clock::duration::max()) noexcept;

  /// The methods that have calls in flight.
  [[nodiscard]] std::vector<std::string> busy_methods() const;
  [[nodiscard]] rpc_stats stats() const;

  /// Keeps the queues open while it lives.
  class call_token {
   public:
    explicit call_token(server_core& server) noexcept : server_{server} { server_.tokens_.fetch_add(1); }
    call_token(const call_token&) = delete;
    ~call_token() { server_.drop_token(); }

   protected:
    server_core& server_;
  };

  const std::vector<exposure> exposures;
  event stopping;
  health_service health;
  int port = 0;
  thread_handle keeper;
  thread_gate has_stopped;
  event stopped;  ///< The same for tasks.
  std::atomic<bool> is_given_up{false};

 private:
  void drop_token() noexcept;

  const time_span drain_timeout_;
  std::atomic<clock::time_point> drain_end_{};  ///< Zero until a stop is requested.
  thread_gate is_stop_requested_;
  std::atomic<std::size_t> tokens_{1};  ///< The calls', and the keeper's.
  thread_gate has_no_calls_;

  std::map<std::string_view, bound_service> services_;
  std::deque<route> routes_;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<thread_handle> pollers_;
};

}  // namespace heddle::detail::rpc
