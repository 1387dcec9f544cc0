#include "grpc/health.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <google/protobuf/wrappers.pb.h>

#include <heddle/core/sleep.hpp>
#include <heddle/flow/when_any.hpp>
#include <heddle/grpc/errors.hpp>
#include <heddle/observe/snapshot.hpp>

#include "core/executor_core.hpp"

namespace heddle::detail::rpc {
namespace {

// On the wire these are HealthCheckRequest and HealthCheckResponse. A second copy of health.proto in a program that has
// its own would make Protobuf abort.
using health_request = google::protobuf::BytesValue;
using health_reply = google::protobuf::Int32Value;

constexpr std::chrono::milliseconds watch_period{100};
/// Many watchers and probes share one look at the executors.
constexpr std::chrono::milliseconds stuck_lifetime{20};

template <method_kind Kind, class Fn>
binding health_binding(const char* path, Fn fn) {
  static const method_info& method = *new method_info{path, Kind};
  using body = handler_calling<method_shape<void, health_request, health_reply, Kind>, void, Fn>;
  return {&method, std::make_unique<body>(fn), {}};
}

health_reply health_reply_with(auto verdict) {
  health_reply reply;
  reply.set_value(static_cast<int>(verdict));
  return reply;
}

}  // namespace

health_service::health_service(const std::vector<binding>& served, event& stopping, time_span unhealthy_after)
    : stopping_{stopping}, unhealthy_after_{unhealthy_after} {
  service_state& whole = services_[""];
  for (const binding& each : served) {
    for (service_state* state : {&whole, &services_[std::string{each.method->service()}]}) {
      state->places.insert(state->places.end(), each.places.begin(), each.places.end());
      if (each.module) state->modules.push_back(each.module);
    }
  }
}

const executor& health_service::start(const std::string& server_name) { return loop_.emplace(server_name + "-health"); }

std::vector<binding> health_service::bindings() {
  const auto check = [this](const health_request& request) {
    const verdict now = judge(request.value());
    if (now == verdict::service_unknown) throw rpc_rejection{grpc::NOT_FOUND, "unknown service"};
    return health_reply_with(now);
  };
  const auto watch = [this](health_request request, rpc_writer<health_reply>& watcher) -> task<> {
    for (std::optional<verdict> told;; co_await when_any(stopping_.wait(), sleep_for(watch_period))) {
      const bool is_last = stopping_.is_set();
      const verdict now = judge(request.value());
      if (std::exchange(told, now) != now) co_await watcher.write(health_reply_with(now));
      if (is_last) throw rpc_rejection{grpc::UNAVAILABLE, "the server is stopping"};
    }
  };
  std::vector<binding> methods;
  methods.push_back(health_binding<method_kind::unary>("/grpc.health.v1.Health/Check", check));
  methods.push_back(health_binding<method_kind::server_streaming>("/grpc.health.v1.Health/Watch", watch));
  return methods;
}

void health_service::set_serving(std::string_view service, bool is_serving) {
  const auto found = services_.find(service);
  if (found == services_.end()) {
    throw std::invalid_argument{fmt::format("heddle: no method of a gRPC service named {:?} is bound", service)};
  }
  found->second.is_serving.store(is_serving);
}

health_service::verdict health_service::judge(std::string_view service) {
  const auto found = services_.find(service);
  if (found == services_.end()) return verdict::service_unknown;
  const service_state& state = found->second;

  const std::vector<executor>& stuck = stuck_executors();
  const auto is_down = [&](const executor& place) {
    return place.core().is_stopping() || std::ranges::find(stuck, place) != stuck.end();
  };
  const auto is_gone = [](const std::shared_ptr<module_state>& module) {
    return !module_state::pass{*module, nullptr};
  };
  const bool is_unwell = stopping_.is_set() || !services_.at("").is_serving.load() || !state.is_serving.load() ||
                         (service.empty() && !stuck.empty()) || std::ranges::any_of(state.places, is_down) ||
                         std::ranges::any_of(state.modules, is_gone);
  return is_unwell ? verdict::not_serving : verdict::serving;
}

const std::vector<executor>& health_service::stuck_executors() {
  if (clock::now() < stuck_is_stale_at_) return stuck_;
  stuck_ = executors();
  std::erase_if(stuck_, [&](const executor& each) {
    if (each.is_current()) return true;
    const executor_stats stats = each.stats();
    return !stats.is_stuck || stats.lag < unhealthy_after_.get();
  });
  stuck_is_stale_at_ = clock::now() + stuck_lifetime;
  return stuck_;
}

}  // namespace heddle::detail::rpc
