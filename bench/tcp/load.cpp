#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <new>
#include <thread>
#include <vector>

#include "tcp/echo.hpp"
#include "tcp/sockets.hpp"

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

class echo_client {
 public:
  explicit echo_client(std::uint16_t port) : socket_{checked(socket(AF_INET, SOCK_STREAM, 0), "socket")} {
    const sockaddr_in address = loopback_address(port);
    checked(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
    disable_nagle(socket_);
  }

  void send_request(std::uint64_t serial) {
    request_.fill(serial);
    expect(send(socket_, request_.data(), sizeof request_, MSG_NOSIGNAL) == sizeof request_, "a request is sent");
  }

  void check_reply() const {
    message reply{};
    const ssize_t got = recv(socket_, reply.data(), sizeof reply, MSG_WAITALL);
    expect(got == sizeof reply && reply == request_, "each reply equals its request");
  }

 private:
  using message = std::array<std::uint64_t, 8>;

  int socket_;
  message request_{};
};

/// Keeps one request in flight on each connection. Visiting them in turn, with no polling, costs the client the least,
/// and so keeps the server as busy as one processor can.
void generate_load(load_control& control) {
  while (control.port == 0) std::this_thread::sleep_for(1ms);
  std::vector<echo_client> clients;
  clients.reserve(connection_count);
  for (std::size_t i = 0; i < connection_count; ++i) clients.emplace_back(control.port);

  std::uint64_t serial = 0;
  for (echo_client& client : clients) client.send_request(++serial);
  while (!control.stopping) {
    for (echo_client& client : clients) {
      client.check_reply();
      client.send_request(++serial);
    }
    control.replies += connection_count;
  }
  for (const echo_client& client : clients) client.check_reply();
}

double cpu_each_request(echo_server server, std::chrono::nanoseconds (*cpu_used)(), std::chrono::nanoseconds window) {
  load_control& control = *new (shared_memory(sizeof(load_control))) load_control{};
  child_process client{[&] {
    pin_to_processor(1);
    generate_load(control);
  }};
  pin_to_processor(0);

  double cost = 0;
  const std::jthread meter{[&](const std::stop_token& server_ended) {
    const auto wait_for_replies = [&](std::size_t count) {
      while (control.replies < count && !server_ended.stop_requested()) std::this_thread::sleep_for(1ms);
    };
    wait_for_replies(10 * connection_count);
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
  return [server](effort amount) { return cpu_each_request(server, user_time, amount.time(1500ms)); };
}

sampler total_cpu_of(echo_server server) {
  return [server](effort amount) {
    return cpu_each_request(server, [] { return cpu_time(CLOCK_PROCESS_CPUTIME_ID); }, amount.time(150ms));
  };
}

}  // namespace bench
