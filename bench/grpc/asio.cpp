// The usual hand-written bridge. It keeps no statistics, has no limit, and is not told of cancellation.
#include <calculator.grpc.pb.h>
#include <grpcpp/server_builder.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <thread>

#include "asio_types.hpp"
#include "grpc/sides.hpp"

namespace bench::asio_side {
namespace {

struct square_call {
  grpc::ServerContext context;
  demo::Number request;
  grpc::ServerAsyncResponseWriter<demo::Number> responder{&context};
  bool has_arrived = false;
};

void poll_squares(demo::Calculator::AsyncService& service, grpc::ServerCompletionQueue& queue, asio::io_context& io,
                  std::size_t& calls) {
  const auto expect_call = [&] {
    auto* const call = new square_call;
    service.RequestSquare(&call->context, &call->request, &call->responder, &queue, &queue, call);
  };
  for (int i = 0; i < 64; ++i) expect_call();

  void* tag = nullptr;
  for (bool succeeded = false; queue.Next(&tag, &succeeded);) {
    auto* const call = static_cast<square_call*>(tag);
    if (!succeeded || std::exchange(call->has_arrived, true)) {
      delete call;
      continue;
    }
    asio::post(io, [call, &calls] {
      ++calls;
      demo::Number reply;
      reply.set_value(call->request.value() * call->request.value());
      call->responder.Finish(reply, grpc::Status::OK, call);
    });
    expect_call();
  }
}

}  // namespace

void serve_squares(const drive_port& drive) {
  demo::Calculator::AsyncService service;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port).RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();

  asio::io_context io{one_thread};
  auto busy = asio::make_work_guard(io);
  std::size_t calls = 0;
  std::thread module{[&] { io.run(); }};
  std::thread poller{[&] { poll_squares(service, *queue, io, calls); }};
  drive(port);
  server->Shutdown();
  busy.reset();
  module.join();
  queue->Shutdown();
  poller.join();
}

}  // namespace bench::asio_side
