#include <calculator.grpc.pb.h>
#include <grpcpp/create_channel.h>

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "grpc/sides.hpp"
#include "harness/measure.hpp"
#include "harness/row.hpp"

namespace bench {
namespace {

/// Plain asynchronous gRPC, on one thread and one connection.
class square_client {
 public:
  explicit square_client(int port) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    stub_ = demo::Calculator::NewStub(
        grpc::CreateCustomChannel("127.0.0.1:" + std::to_string(port), grpc::InsecureChannelCredentials(), arguments));
  }

  void make_calls(std::size_t count, std::size_t in_flight) {
    std::size_t begun = 0;
    for (std::size_t ended = 0; ended < count; ++ended) {
      while (begun < std::min(count, ended + in_flight)) begin(static_cast<std::int64_t>(begun++));
      void* tag = nullptr;
      bool succeeded = false;
      expect(queue_.Next(&tag, &succeeded), "the client's queue stays open");
      const std::unique_ptr<call> done{static_cast<call*>(tag)};
      expect(done->status.ok() && done->reply.value() == done->value * done->value, "each call gives its square");
    }
  }

 private:
  struct call {
    std::int64_t value = 0;
    grpc::ClientContext context;
    demo::Number reply;
    grpc::Status status;
  };

  void begin(std::int64_t value) {
    auto* const next = new call;
    demo::Number request;
    request.set_value(next->value = value);
    stub_->AsyncSquare(&next->context, request, &queue_)->Finish(&next->reply, &next->status, next);
  }

  std::unique_ptr<demo::Calculator::Stub> stub_;
  grpc::CompletionQueue queue_;
};

/// Elapsed time for each call, as a client in another process sees it.
sampler call_time_of(square_server serve, std::size_t in_flight, std::size_t usual_calls) {
  return [=](effort amount) {
    struct meeting {
      std::atomic<int> port;
      double nanoseconds;
    };
    auto& shared = *new (shared_memory(sizeof(meeting))) meeting{};
    // Forked first, since gRPC does not survive a fork.
    child_process load{[&] {
      while (shared.port == 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
      square_client client{shared.port};
      const std::size_t calls = amount.count(usual_calls);
      shared.nanoseconds = warm_nanoseconds_each(calls, [&] { client.make_calls(calls, in_flight); });
    }};
    serve([&](int port) {
      shared.port = port;
      load.join();
    });
    return shared.nanoseconds;
  };
}

}  // namespace

std::vector<row> grpc_rows() {
  const auto with = [](const char* name, std::size_t in_flight, std::size_t calls) {
    return row{name,
               "ns/call",
               call_time_of(heddle_side::serve_squares, in_flight, calls),
               "poller and Asio",
               call_time_of(asio_side::serve_squares, in_flight, calls),
               times_better(1),
               9};
  };
  return {with("grpc/64", 64, 8'000), with("grpc/1", 1, 3'000)};
}

}  // namespace bench
