#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <heddle/core/event.hpp>
#include <heddle/exec/loop.hpp>
#include <heddle/grpc/methods.hpp>

namespace heddle::detail::rpc {

/// grpc.health.v1.Health, on a loop of its own so that it answers while the others are stuck.
///
/// gRPC's implementation must be told of each change, which would mean watching the executors all the time. This one
/// looks when it is asked, so an idle server stays idle.
class health_service : pinned {
 public:
  health_service(const std::vector<binding>& served, event& stopping, time_span unhealthy_after);

  /// Starts the loop, and returns it.
  const executor& start(const std::string& server_name);
  /// Its methods, with no place yet.
  std::vector<binding> bindings();
  void stop() { loop_.reset(); }

  /// Any thread. Throws `std::invalid_argument` for an unknown service.
  void set_serving(std::string_view service, bool is_serving);

 private:
  /// HealthCheckResponse.ServingStatus
  enum class verdict : std::uint8_t { serving = 1, not_serving = 2, service_unknown = 3 };

  struct service_state {
    std::vector<executor> places;
    std::vector<std::shared_ptr<module_state>> modules;
    std::atomic<bool> is_serving{true};
  };

  verdict judge(std::string_view service);
  const std::vector<executor>& stuck_executors();

  event& stopping_;
  const time_span unhealthy_after_;
  std::map<std::string, service_state, std::less<>> services_;  ///< The empty name stands for the whole server.

  std::vector<executor> stuck_;  // These two are the loop's.
  clock::time_point stuck_is_stale_at_;
  std::optional<loop> loop_;
};

}  // namespace heddle::detail::rpc
