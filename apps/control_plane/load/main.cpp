// Runs the server with the given flags, and gives it something to show on its dashboard.
#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <functional>
#include <thread>

#include "client/child_process.hpp"
#include "client/redis_client.hpp"

namespace control_plane::load {
namespace {

using namespace std::chrono_literals;

constexpr auto load_length = 10min;

/// A client that does `round` each `pause`, until the load's time is up or the server ends.
std::jthread client_doing(int port, std::chrono::milliseconds pause, std::function<void(redis_client&, int)> round) {
  return std::jthread{[=](const std::stop_token& stop) {
    try {
      redis_client client{port};
      const auto end = std::chrono::steady_clock::now() + load_length;
      for (int number = 0; !stop.stop_requested() && std::chrono::steady_clock::now() < end; ++number) {
        round(client, number);
        std::this_thread::sleep_for(pause);
      }
    } catch (const std::exception& error) {
      fmt::print(stderr, "heddle-load: a client has stopped: {}\n", error.what());
    }
  }};
}

/// Batches that swell and shrink, so that the charts have a shape.
void write_keys(redis_client& client, int number) {
  const int batch = static_cast<int>(1100 + (1000 * std::sin(number / 400.0)));
  std::string commands;
  for (int i = 0; i < batch; ++i) commands += redis_client::encode({"INCR", fmt::format("key:{}", i)});
  client.send(commands);
  for (int i = 0; i < batch; ++i) client.receive();
}

void send_beat(redis_client& client, int number) {
  const std::string node = fmt::format("node-{}", number % 100);
  client.call({"NODE.BEAT", node});
  client.call({"PUBLISH", "beats", node});
}

void query_tasks(redis_client& client, int number) {
  for (int i = 0; i <= number % 5; ++i) client.call({"TASK.QUERY", "state=failed"});
}

int run(std::vector<std::string> flags) {
  server_process server{std::move(flags)};
  fmt::print("listening on 127.0.0.1:{}, under load for {} minutes\n", server.port(), load_length.count());
  const std::jthread clients[]{client_doing(server.port(), 5ms, write_keys),
                               client_doing(server.port(), 10ms, send_beat),
                               client_doing(server.port(), 1500ms, query_tasks)};
  for (std::string line = server.read_line(); !line.empty(); line = server.read_line()) {
    fmt::print("{}", line);
    (void)std::fflush(stdout);
  }
  return server.wait().status;
}

}  // namespace
}  // namespace control_plane::load

int main(int argc, char** argv) {
  try {
    return control_plane::load::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "heddle-load: %s\n", error.what());
    return 1;
  }
}
