#pragma once

#include <atomic>
#include <exception>

#include <grpcpp/server_context.h>

#include <heddle/core/root.hpp>

#include "grpc/chaos.hpp"
#include "grpc/deadline.hpp"
#include "grpc/message_stream.hpp"
#include "grpc/route.hpp"
#include "grpc/server_core.hpp"

namespace heddle::detail::rpc {

/// One call on a server, from before it arrives until gRPC and its handler are both done with it.
///
/// 1. All its completions run on one poller, which alone touches `task_`.
/// 2. A call that got a permit is concluded exactly once: by the poller if it makes no task, else by the task, else, if
///    that never runs, by the destructor of the task's work. Concluding gives the permit back, whatever the client
///    does.
/// 3. The status goes out when the call has been concluded and no write is under way.
class server_call final : server_core::call_token, public message_stream {
 public:
  server_call(server_core& server, route& target, grpc::ServerCompletionQueue& queue) noexcept
      : call_token{server}, route_{target}, queue_{queue} {}

  /// Asks gRPC for the next call of a method.
  static void expect(server_core& server, route& target, grpc::ServerCompletionQueue& queue) noexcept;

  [[noreturn]] void throw_malformed() override;

  grpc::ServerContext context;
  grpc::ByteBuffer request;
  grpc::ByteBuffer reply;

 private:
  class work;

  void on_arrival(bool has_arrived) noexcept;
  void start_task();
  void on_gone() noexcept;

  task<> run();
  task<> run_until_stopping(task<> body);
  [[nodiscard]] grpc::Status status_for(const std::exception_ptr& error) const;

  void conclude(grpc::Status status) noexcept;
  void release_status() noexcept;

  void start_read(grpc::ByteBuffer& next, void* tag) noexcept override;
  void read_failed(bool has_broken) noexcept override;
  void require_orderly_end() override;
  bool admit_write() override;
  void start_write(const grpc::ByteBuffer& next, void* tag) noexcept override { transport_.Write(next, tag); }
  void write_ended() noexcept override { release_status(); }

  route& route_;
  grpc::ServerCompletionQueue& queue_;
  server_transport transport_{&context};
  root_pointer<void> task_;
  clock::time_point arrived_at_;
  clock::time_point deadline_ = no_deadline;
  fault fault_ = fault::none;
  bool is_concluded_ = false;
  std::atomic<bool> is_gone_{false};  ///< gRPC has ended the call.
  std::atomic<int> status_holds_{1};  ///< Rule 3.
  grpc::Status status_;

  completion arrival_{[this](bool has_arrived) { on_arrival(has_arrived); }};
  completion gone_{[this](bool) { on_gone(); }};
  completion status_sent_{[](bool) {}};
};

}  // namespace heddle::detail::rpc
