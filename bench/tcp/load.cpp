#include <sched.h>

#include <atomic>
#include <deque>
#include <new>
#include <thread>
#include <utility>

#include "tcp/client.hpp"
#include "tcp/echo.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// In memory that the server's process and the client's share.
struct load_control {
  std::atomic<std::uint16_t> port;
  std::atomic<std::size_t> replies;
  std::atomic<bool> stopping;
};

/// Keeps this thread, and those it starts, on the allowed processor of the given rank, or on the last.
void pin_to_processor(int rank) {
  cpu_set_t processors;
  checked(sched_getaffinity(0, sizeof processors, &processors), "sched_getaffinity");
  int chosen = 0;
  for (int processor = 0; processor < CPU_SETSIZE && rank >= 0; ++processor) {
    if (!CPU_ISSET(processor, &processors)) continue;
    chosen = processor;
    --rank;
  }
  CPU_ZERO(&processors);
  CPU_SET(chosen, &processors);
  checked(sched_setaffinity(0, sizeof processors, &processors), "sched_setaffinity");
}

/// Keeps one request in flight on each connection. Visiting them in turn, with no polling, costs the client the least,
/// and so keeps the server as busy as one processor can.
void generate_load(load_control& control, echo_shape shape) {
  while (control.port == 0) std::this_thread::sleep_for(1ms);
  std::deque<echo_client> clients;
  for (std::size_t i = 0; i < shape.connections; ++i) clients.emplace_back(control.port, shape.message_size);

  std::uint64_t serial = 0;
  for (echo_client& client : clients) client.send_request(++serial);
  while (!control.stopping) {
    for (echo_client& client : clients) {
      client.check_reply();
      client.send_request(++serial);
      ++control.replies;
    }
  }
  for (echo_client& client : clients) client.check_reply();
}

double cpu_each_request(const echo_server& server, echo_shape shape, std::chrono::nanoseconds (*cpu_used)(),
                        std::chrono::nanoseconds window) {
  allow_most_descriptors();
  load_control& control = *new (shared_memory(sizeof(load_control))) load_control{};
  child_process client{[&] {
    pin_to_processor(1);
    generate_load(control, shape);
  }};
  pin_to_processor(0);

  double cost = 0;
  const std::jthread meter{[&](const std::stop_token& server_ended) {
    const auto wait_for_replies = [&](std::size_t count) {
      while (control.replies < count && !server_ended.stop_requested()) std::this_thread::sleep_for(1ms);
    };
    wait_for_replies((shape.connections > connection_count ? 2 : 10) * shape.connections);
    const std::size_t replies_before = control.replies;
    const auto cpu_before = cpu_used();
    std::this_thread::sleep_for(window);
    wait_for_replies(replies_before + 1);
    cost = nanoseconds_each(cpu_used() - cpu_before, control.replies - replies_before);
    control.stopping = true;
  }};
  server([&](std::uint16_t port) { control.port = port; });
  client.join();
  expect(control.stopping, "the load runs until it is stopped");
  return cost;
}

}  // namespace

// User time is sampled at the kernel's ticks, and is a small share of the whole, so it needs the longer window.
sampler user_cpu_of(echo_server server) {
  return [server = std::move(server)](effort amount) {
    return cpu_each_request(server, {}, user_time, amount.time(1500ms));
  };
}

sampler total_cpu_of(echo_server server, echo_shape shape) {
  return [server = std::move(server), shape](effort amount) {
    return cpu_each_request(server, shape, [] { return cpu_time(CLOCK_PROCESS_CPUTIME_ID); }, amount.time(150ms));
  };
}

}  // namespace bench
