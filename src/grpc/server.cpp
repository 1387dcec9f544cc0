#include <heddle/grpc/server.hpp>

#include <stdexcept>

#include <heddle/core/failure.hpp>
#include <heddle/core/sleep.hpp>
#include <heddle/core/spawn.hpp>
#include <heddle/flow/when_any.hpp>

#include "grpc/chaos.hpp"
#include "grpc/server_core.hpp"

namespace heddle {
namespace {

using detail::rpc::server_core;

/// gRPC's own shutdown can hang on a connection whose peer has stopped reading, though the calls on it are cancelled.
/// So from this long after the drain, waiting is for the handlers only.
constexpr time_span transport_patience = std::chrono::seconds{1};
constexpr time_span handler_poll_period = std::chrono::milliseconds{10};

task<> wait_until_stopped(std::shared_ptr<server_core> core) {
  co_await core->stopping.wait();
  const clock::time_point impatient_at = transport_patience.after(core->request_stop());
  co_await when_any(core->stopped.wait(), sleep_until(impatient_at));
  while (!core->busy_methods().empty()) co_await sleep_for(handler_poll_period);
}

}  // namespace

rpc_server::rpc_server(rpc_methods methods, const rpc_server_options& options) {
  detail::rpc::prepare_process();
  core_ = std::make_shared<server_core>(std::move(methods), options);
  try {
    core_->start(options);
    core_->keeper = detail::start_thread(options.name + "-keeper", [core = core_] { core->keep(); });
  } catch (...) {
    core_->request_stop(time_span{});
    core_->keep();
    throw;
  }
}

rpc_server::~rpc_server() {
  request_stop();
  if (!core_->is_given_up.load()) {
    try {
      stop();
    } catch (const std::logic_error&) {  // This thread may not block, which matters only if a handler is left.
      if (!core_->busy_methods().empty()) {
        report_error(std::make_exception_ptr(
            std::logic_error{"heddle: an rpc_server with calls in flight was destroyed on a thread that cannot wait "
                             "for them; call request_stop() and co_await stopped() first"}));
      }
    }
  }
  if (core_->has_stopped.is_open()) {
    core_->keeper.join();
  } else {
    core_->keeper.detach();
  }
}

std::uint16_t rpc_server::port() const noexcept { return static_cast<std::uint16_t>(core_->port); }

rpc_stats rpc_server::stats() const { return core_->stats(); }

void rpc_server::set_serving(bool is_serving, std::string_view service) {
  core_->health.set_serving(service, is_serving);
}

void rpc_server::request_stop() noexcept { core_->request_stop(); }

void rpc_server::stop() {
  detail::require_plain_thread("rpc_server::stop", nullptr);
  core_->has_stopped.wait(transport_patience.after(core_->request_stop()));
  while (!core_->busy_methods().empty()) core_->has_stopped.wait(handler_poll_period.after(clock::now()));
}

std::vector<std::string> rpc_server::stop_for(time_span limit) {
  detail::require_plain_thread("rpc_server::stop_for", nullptr);
  const clock::time_point deadline = limit.after(clock::now());
  core_->request_stop(limit.get() / 2);
  if (!core_->has_stopped.wait(deadline)) core_->is_given_up.store(true);
  return core_->busy_methods();
}

task<> rpc_server::stopped() const { return wait_until_stopped(core_); }

}  // namespace heddle
