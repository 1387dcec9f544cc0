#include "grpc/server_call.hpp"

#include <optional>

#include <fmt/format.h>
#include <grpc/grpc.h>

#include <heddle/flow/when_any.hpp>
#include <heddle/grpc/errors.hpp>

#include "core/executor_core.hpp"

namespace heddle::detail::rpc {
namespace {

grpc::Status stopping_status() { return {grpc::UNAVAILABLE, "the service is stopping"}; }
grpc::Status overloaded_status() { return {grpc::RESOURCE_EXHAUSTED, "the service is overloaded"}; }

/// A status beyond gRPC's 8 KiB of metadata would fail every call on the connection. Encoding can triple the text.
grpc::Status fitting(const grpc::Status& status) {
  constexpr std::size_t most_text = 1024;
  constexpr std::size_t most_details = 3072;
  std::string text = status.error_message();
  if (text.size() > most_text) {
    std::size_t cut = most_text;
    while (cut > 0 && (static_cast<unsigned char>(text[cut]) & 0xC0U) == 0x80U) --cut;  // Not inside a character.
    text = text.substr(0, cut) + "...";
  }
  return {status.error_code(), text, status.error_details().size() <= most_details ? status.error_details() : ""};
}

}  // namespace

// gRPC's reader reports the end of the requests and a refused message alike, unless its private operation is told
// otherwise. An explicit instantiation may name that.
using read_operation = grpc::internal::CallOpSet<grpc::internal::CallOpRecvMessage<grpc::ByteBuffer>>;
read_operation server_transport::* read_operation_member() noexcept;
template <read_operation server_transport::* Member>
struct read_operation_exposure {
  friend read_operation server_transport::* read_operation_member() noexcept { return Member; }
};
template struct read_operation_exposure<&server_transport::read_ops_>;

/// What the call's task runs. An executor destroys this exactly once, whether it runs, refuses or cancels the task.
class server_call::work {
 public:
  work(std::shared_ptr<server_call> call, const executor& place) noexcept : call_{std::move(call)}, place_{place} {
    if (call_->route_.module) pass_.emplace(*call_->route_.module, call_->route_.module);
  }
  work(work&&) noexcept = default;
  ~work() {
    if (!call_ || call_->is_concluded_) return;
    call_->conclude(is_module_gone() || place_.core().is_stopping() ? stopping_status() : overloaded_status());
  }

  [[nodiscard]] bool is_module_gone() const noexcept { return pass_ && !*pass_; }
  task<> operator()() const { return call_->run(); }

 private:
  std::shared_ptr<server_call> call_;
  const executor& place_;
  std::optional<module_state::pass> pass_;
};

void server_call::expect(server_core& server, route& target, grpc::ServerCompletionQueue& queue) noexcept {
  const auto call = insist([&] { return std::make_shared<server_call>(server, target, queue); });
  call->context.AsyncNotifyWhenDone(call->gone_.arm(call));
  void* const tag = call->arrival_.arm(call);
  // These differ only in whether the call arrives with its one request.
  if (target.method->kind == method_kind::unary || target.method->kind == method_kind::server_streaming) {
    target.service.RequestAsyncServerStreaming(target.index, &call->context, &call->request, &call->transport_, &queue,
                                               &queue, tag);
  } else {
    target.service.RequestAsyncBidiStreaming(target.index, &call->context, &call->transport_, &queue, &queue, tag);
  }
}

void server_call::on_arrival(bool has_arrived) noexcept {
  if (!has_arrived) return gone_.disarm();  // The server has shut down.

  arrived_at_ = clock::now();
  deadline_ = from_grpc(context.raw_deadline());
  if (!route_.counters.begin(route_.options.max_in_flight)) {
    status_ = {grpc::RESOURCE_EXHAUSTED, fmt::format("{} is at its limit of {} calls in flight", route_.method->name(),
                                                     route_.options.max_in_flight)};
    release_status();
  } else if (server_.stopping.is_set()) {  // Read after the count, so that a stop sees every handler that can start.
    conclude(stopping_status());
  } else if (fault_ = draw_fault(rpc_side::server, *route_.method); fault_ == fault::before) {
    conclude(injected_status(fault_));
  } else {
    try {
      start_task();
    } catch (const std::bad_alloc&) {  // The work has concluded the call.
    }
  }
  expect(server_, route_, queue_);
}

void server_call::start_task() {
  const executor& place = route_.next_place();
  work body{std::static_pointer_cast<server_call>(shared_from_this()), place};
  if (body.is_module_gone() || is_gone_.load()) return;
  task_ = make_root(std::move(body), route_.task_name, route_.options.priority);
  // The client hears of a refusal, so `on_error` need not.
  if (!task_->submit_to(place.core(), admission::if_room)) task_->is_result_taken = true;
}

void server_call::on_gone() noexcept {
  is_gone_.store(true);
  if (task_) task_->request_cancel();
}

task<> server_call::run() {
  grpc::Status status;
  try {
    std::optional<module_state::call_in_flight> turn;
    void* object = nullptr;
    if (route_.module) object = co_await turn.emplace(*route_.module);
    task<> body = route_.body->run(*this, object);
    if (route_.options.is_endless) body = run_until_stopping(std::move(body));
    if (deadline_ != no_deadline) body = served_deadline.with(deadline_, std::move(body));
    co_await body;
  } catch (...) {
    status = fitting(status_for(std::current_exception()));
  }
  conclude(std::move(status));
}

task<> server_call::run_until_stopping(task<> body) {
  const auto [has_ended, is_stopping] = co_await when_any(std::move(body), server_.stopping.wait());
  if (!has_ended) throw rpc_rejection{stopping_status()};
}

grpc::Status server_call::status_for(const std::exception_ptr& error) const {
  try {
    std::rethrow_exception(error);
  } catch (const rpc_rejection& rejection) {
    return rejection.status();
  } catch (const cancelled&) {
    if (is_cancelled()) return stopping_status();  // If it was the client's doing, `conclude` knows.
  } catch (const rpc_error& nested) {
    // The inherited deadline can end a nested call just before it cancels this one.
    if (nested.code() == grpc::DEADLINE_EXCEEDED && clock::now() >= deadline_) return {nested.code(), ""};
  } catch (const module_gone&) {
    return stopping_status();
  } catch (const executor_stopped&) {
    return stopping_status();
  } catch (const queue_full&) {
    return overloaded_status();
  } catch (...) {
  }
  for (const exposure& translate : server_.exposures) {
    if (std::optional<grpc::Status> shown = translate(error)) return *shown;
  }
  report_error(error);
  return {grpc::INTERNAL, "the handler failed"};
}

void server_call::conclude(grpc::Status status) noexcept {
  is_concluded_ = true;
  if (is_gone_.load()) {
    status_ = {clock::now() >= deadline_ ? grpc::DEADLINE_EXCEEDED : grpc::CANCELLED, ""};
  } else {
    status_ = fault_ == fault::after ? injected_status(fault_) : std::move(status);
  }
  // Before the status, so that a client that has it finds the permit free and the call counted.
  route_.counters.end(status_.error_code(), arrived_at_);
  release_status();
}

void server_call::release_status() noexcept {
  if (status_holds_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  void* const tag = status_sent_.arm(shared_from_this());
  if (status_.ok() && reply.Valid()) {
    transport_.WriteAndFinish(reply, {}, status_, tag);
  } else {
    transport_.Finish(status_, tag);
  }
}

bool server_call::admit_write() {
  int holds = status_holds_.load();
  do {
    if (holds == 0 || is_gone_.load()) return false;
  } while (!status_holds_.compare_exchange_weak(holds, holds + 1));
  return true;
}

void server_call::start_read(grpc::ByteBuffer& next, void* tag) noexcept {
  (transport_.*read_operation_member()).AllowNoMessage();
  transport_.Read(&next, tag);
}

void server_call::read_failed(bool has_broken) noexcept {
  // `gone_` would tell too, but perhaps only after the handler had taken this for the end of the requests.
  if (has_broken || grpc_call_failed_before_recv_message(context.c_call()) != 0) on_gone();
  end_reads();
}

void server_call::require_orderly_end() {
  if (!is_gone_.load()) return;
  throw_if_cancelled();
  throw rpc_rejection{grpc::CANCELLED, "the call broke off"};
}

void server_call::throw_malformed() { throw rpc_rejection{grpc::INTERNAL, "the request is malformed"}; }

void take_request(server_call& call, message& request) {
  if (!decode(call.request, request)) call.throw_malformed();
}

void set_reply(server_call& call, const message& reply) { payload{reply}.bytes.Swap(&call.reply); }

stream_pointer stream_of(server_call& call) { return call.shared_from_this(); }

grpc::ServerContext& context_of(server_call& call) noexcept { return call.context; }

}  // namespace heddle::detail::rpc
