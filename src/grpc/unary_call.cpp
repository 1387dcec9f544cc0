#include <algorithm>
#include <random>
#include <stdexcept>

#include <heddle/core/sleep.hpp>
#include <heddle/grpc/errors.hpp>

#include "core/platform.hpp"
#include "grpc/chaos.hpp"
#include "grpc/client_core.hpp"
#include "grpc/message_stream.hpp"

namespace heddle::detail::rpc {

struct unary_call {
  client_pointer client;
  const method_info& method;
  payload request;
  rpc_options options;
};

namespace {

/// One request and its answer. Cancellation is passed to gRPC, which then answers promptly.
class unary_attempt final : public operation {
 public:
  explicit unary_attempt(const unary_call& call) noexcept : call_{call} {}

  bool start() {
    reader_ =
        call_.client->stub.PrepareUnaryCall(&context, call_.method.path, call_.request.bytes, &call_.client->queue);
    reader_->StartCall();
    reader_->Finish(&reply, &status, answered_.arm());
    return false;
  }
  bool withdraw() noexcept override {
    context.TryCancel();
    return false;
  }
  void result() const noexcept {}

  grpc::ClientContext context;
  grpc::ByteBuffer reply;
  grpc::Status status;

 private:
  const unary_call& call_;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader_;  // It lies in the context's memory.
  completion answered_{[this](bool) { complete(); }};
};

task<grpc::Status> attempt_call(const unary_call& call, clock::time_point deadline, message& reply) {
  if (deadline != no_deadline && clock::now() >= deadline) co_return {grpc::DEADLINE_EXCEEDED, "Deadline Exceeded"};
  const fault injected = draw_fault(rpc_side::client, call.method);
  if (injected == fault::before) co_return injected_status(injected);

  unary_attempt attempt{call};
  set_up(attempt.context, call.options, deadline);
  co_await attempt;
  if (!attempt.status.ok()) throw_if_cancelled();
  if (injected == fault::after) co_return injected_status(injected);
  if (call.options.inspect) call.options.inspect(attempt.context);
  if (attempt.status.ok() && !decode(attempt.reply, reply)) co_return malformed_reply();
  co_return attempt.status;
}

bool is_retryable(const rpc_retry& retry, grpc::StatusCode code) {
  if (code == grpc::DEADLINE_EXCEEDED && retry.attempt_timeout) return true;
  return retry.codes.empty() ? code == grpc::UNAVAILABLE : std::ranges::find(retry.codes, code) != retry.codes.end();
}

/// So that clients that failed together do not retry together.
time_span with_jitter(clock::duration pause) {
  thread_local std::minstd_rand random{std::random_device{}()};
  return pause * std::uniform_real_distribution{0.8, 1.0}(random);
}

task<grpc::Status> attempt_with_retries(const unary_call& call, method_counters& counters, message& reply) {
  const rpc_retry& retry = call.options.retry;
  const clock::time_point deadline = deadline_for(call.options);
  const clock::duration longest = retry.max_pause.get();
  clock::duration pause = std::min(retry.first_pause.get(), longest);
  for (int attempts = 1;; ++attempts) {
    const clock::time_point own_end = retry.attempt_timeout ? retry.attempt_timeout->after(clock::now()) : no_deadline;
    grpc::Status status = co_await attempt_call(call, std::min(deadline, own_end), reply);
    if (status.ok() || attempts == retry.attempts || !is_retryable(retry, status.error_code())) co_return status;

    const clock::time_point next_start = with_jitter(pause).after(clock::now());
    if (next_start >= deadline) co_return status;
    co_await sleep_until(next_start);
    pause = pause < longest / 2 ? 2 * pause : longest;
    counters.count_retry();
  }
}

}  // namespace

std::shared_ptr<unary_call> prepare_call(client_pointer client, const method_info& method, const message& request,
                                         rpc_options options) {
  refuse_if_simulated("gRPC");
  if (options.retry.attempts < 1) throw std::invalid_argument{"heddle: retry.attempts must be at least 1"};
  if (std::min(options.retry.first_pause.get(), options.retry.max_pause.get()) < clock::duration::zero()) {
    throw std::invalid_argument{"heddle: a pause between retries cannot be negative"};
  }
  return std::make_shared<unary_call>(unary_call{std::move(client), method, payload{request}, std::move(options)});
}

task<> call_into(unary_call& call, message& reply) {
  struct tally {
    ~tally() { counters.end(code, began); }
    method_counters& counters;
    clock::time_point began = clock::now();
    grpc::StatusCode code = grpc::CANCELLED;
  } counted{call.client->counters_of(call.method)};
  counted.counters.begin();

  grpc::Status status = co_await attempt_with_retries(call, counted.counters, reply);
  counted.code = status.error_code();
  if (!status.ok()) throw rpc_error{call.method.name(), std::move(status)};
}

}  // namespace heddle::detail::rpc
