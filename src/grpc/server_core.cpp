#include "grpc/server_core.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include <fmt/format.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include "driver/unique_descriptor.hpp"
#include "grpc/server_call.hpp"
#include "grpc/shut_down.hpp"
#include "io/host_and_port.hpp"

namespace heddle::detail::rpc {
namespace {

/// How many calls of each method a poller is ready for. A burst of more waits inside gRPC, which is slower.
constexpr int calls_expected = 16;

bool is_local_address(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  return address.starts_with("unix:") || address.starts_with("unix-abstract:") || host == "localhost" ||
         host == "[::1]" || (host.starts_with("127.") && host.find_first_not_of("0123456789.") == host.npos);
}

std::shared_ptr<grpc::ServerCredentials> credentials_for(const rpc_server_options& options) {
  if (options.credentials) return options.credentials;
  if (is_local_address(options.address)) return grpc::InsecureServerCredentials();
  throw std::invalid_argument{
      fmt::format("heddle: {:?} is not a loopback host:port or a Unix socket, so the gRPC server needs credentials; "
                  "for plain text give it grpc::InsecureServerCredentials()",
                  options.address)};
}

/// gRPC would take a missing port for 443, wrap one that is too large, and take over a Unix socket that is in use.
void check_address(std::string_view address) {
  if (address.starts_with("unix:")) {
    const std::string_view path = address.substr(address.starts_with("unix://") ? 7 : 5);
    const socket_address place = socket_address::unix_path(path);
    const unique_descriptor probe{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (::connect(probe.get(), place.native(), place.native_size()) == 0 || errno == EAGAIN) {
      throw std::system_error{EADDRINUSE, std::system_category(), fmt::format("serve gRPC on {:?}", address)};
    }
  } else if (!address.starts_with("unix-abstract:") && !address.contains("://")) {
    static_cast<void>(host_and_port{address});
  }
}

}  // namespace

server_core::server_core(rpc_methods methods, const rpc_server_options& options)
    : exposures{std::move(methods.exposures_)},  // NOLINT(bugprone-throw-keyword-missing): they are no exceptions.
      health{methods.bindings_, stopping, options.unhealthy_after},
      drain_timeout_{options.drain_timeout} {
  if (options.serves_health) {
    const executor& place = health.start(options.name);
    for (binding& each : health.bindings()) methods.add(std::move(each), place);
  }
  for (binding& each : methods.bindings_) {
    bound_service& service = services_[each.method->service()];
    routes_.emplace_back(std::move(each), service);
  }
}

void server_core::start(const rpc_server_options& options) {
  const auto credentials = credentials_for(options);
  check_address(options.address);
  grpc::ServerBuilder builder;
  builder.AddListeningPort(options.address, credentials, &port);
  // By default gRPC would share a port that another server has, and each would get some of the connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  for (auto& [name, service] : services_) builder.RegisterService(&service);
  const std::size_t poller_count = options.pollers != 0 ? options.pollers : usual_poller_count();
  while (queues_.size() < poller_count) queues_.push_back(builder.AddCompletionQueue());
  if (options.configure) options.configure(builder);

  server_ = builder.BuildAndStart();
  if (!server_) {
    queues_.clear();
    throw std::runtime_error{fmt::format(
        "heddle: gRPC could not start a server on {:?}. Is the address taken, or are the credentials wrong? "
        "gRPC's log, on standard error, says why",
        options.address)};
  }
  pollers_.reserve(queues_.size());
  for (const auto& queue : queues_) {
    pollers_.push_back(start_thread(fmt::format("{}-{}", options.name, pollers_.size()),
                                    [&queue = *queue] { completion::poll(queue); }));
    for (route& each : routes_) {
      for (int i = 0; i < calls_expected; ++i) server_call::expect(*this, each, *queue);
    }
  }
}

clock::time_point server_core::request_stop(time_span longest_drain) noexcept {
  const time_span drain = std::min(drain_timeout_.get(), longest_drain.get());
  clock::time_point unset{};
  drain_end_.compare_exchange_strong(unset, drain.after(clock::now()));
  stopping.set();
  is_stop_requested_.open();
  return drain_end_.load();
}

void server_core::keep() noexcept {
  is_stop_requested_.wait();
  if (server_) shut_down(*server_, drain_end_.load());
  drop_token();
  has_no_calls_.wait();

  for (const auto& queue : queues_) queue->Shutdown();
  for (thread_handle& poller : pollers_) poller.join();
  for (const auto& queue : queues_) completion::poll(*queue);  // In case its poller never started.
  server_.reset();
  health.stop();
  has_stopped.open();
  stopped.set();
}

void server_core::drop_token() noexcept {
  if (tokens_.fetch_sub(1, std::memory_order_acq_rel) == 1) has_no_calls_.open();
}

std::vector<std::string> server_core::busy_methods() const {
  std::vector<std::string> names;
  for (const route& each : routes_) {
    if (!each.counters.is_idle()) names.emplace_back(each.method->name());
  }
  return names;
}

rpc_stats server_core::stats() const {
  rpc_stats all;
  for (const route& each : routes_) all.methods.push_back(each.counters.read());
  std::ranges::sort(all.methods, {}, &rpc_method_stats::name);
  return all;
}

}  // namespace heddle::detail::rpc
