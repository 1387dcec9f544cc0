#include "grpc/shut_down.hpp"

#include <algorithm>
#include <chrono>

#include <grpc/grpc.h>
#include <grpcpp/channel.h>

#include "grpc/deadline.hpp"

namespace heddle::detail::rpc {

// gRPC fails the server's requests for calls first, and only then begins to refuse calls. One that arrives in between
// is neither served nor refused, and holds the shutdown up, until some connection closes. So the shutdown is begun with
// the C function, which does not block, and an in-process connection is closed every so often.
void shut_down(grpc::Server& server, clock::time_point drain_end) noexcept {
  constexpr std::chrono::milliseconds sweep_period{20};
  grpc_completion_queue* const queue = grpc_completion_queue_create_for_next(nullptr);
  const auto next_event = [queue](clock::time_point deadline) {
    return grpc_completion_queue_next(queue, to_grpc(deadline), nullptr).type;
  };
  grpc_server_shutdown_and_notify(server.c_server(), queue, queue);
  grpc_completion_queue_shutdown(queue);
  while (next_event(std::min(drain_end, clock::now() + sweep_period)) == GRPC_QUEUE_TIMEOUT &&
         clock::now() < drain_end) {
    server.InProcessChannel({});
  }
  server.Shutdown(to_grpc(drain_end));
  while (next_event(no_deadline) != GRPC_QUEUE_SHUTDOWN) {
  }
  grpc_completion_queue_destroy(queue);
}

}  // namespace heddle::detail::rpc
