#include "demo/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <set>
#include <stdexcept>
#include <thread>

#include "client/child_process.hpp"
#include "client/redis_client.hpp"

namespace control_plane::demo {
namespace {

using clock = std::chrono::steady_clock;

constexpr std::string_view crashed_node = "crashed";

struct node_log {
  std::vector<milliseconds> latencies;
  bool past_timeout = false;
};

struct death_log {
  std::set<std::string> healthy;
  std::optional<clock::time_point> crash_noticed;
};

std::string checked_call(redis_client& client, const redis_client::words& command) {
  std::string reply = client.call(command);
  if (reply.starts_with("ERR") || reply == redis_client::closed) {
    throw std::runtime_error{fmt::format("{} failed: {}", command[0], reply)};
  }
  return reply;
}

node_log send_heartbeats(int port, int number, clock::time_point end) {
  redis_client client{port};
  const std::string id = fmt::format("node-{}", number);
  node_log log;
  std::this_thread::sleep_for(beat_period * number / healthy_nodes);
  for (auto sent = clock::now(), acknowledged = sent; sent < end; sent = clock::now()) {
    checked_call(client, {"NODE.BEAT", id});
    const auto now = clock::now();
    log.latencies.emplace_back(now - sent);
    log.past_timeout |= now - acknowledged > node_timeout;
    acknowledged = now;
    std::this_thread::sleep_until(sent + beat_period);
  }
  return log;
}

std::size_t send_queries(int port, clock::time_point end) {
  redis_client client{port};
  std::size_t answered = 0;
  for (; clock::now() < end; ++answered) checked_call(client, {"TASK.QUERY", "state=failed"});
  return answered;
}

// Until the server closes the connection. Nodes stop beating at `end`, so later deaths say nothing.
death_log watch_deaths(redis_client subscriber, clock::time_point end) {
  death_log log;
  for (std::string message = subscriber.receive(); message != redis_client::closed; message = subscriber.receive()) {
    if (clock::now() >= end) continue;
    if (message == fmt::format("[message, nodes, {}]", crashed_node)) {
      log.crash_noticed = clock::now();
    } else {
      log.healthy.insert(message);
    }
  }
  return log;
}

}  // namespace

trial_result run_trial(bool shared_loop) {
  std::vector flags{fmt::format("--preload-tasks={}", table_rows),
                    fmt::format("--node-timeout-ms={}", node_timeout.count())};
  if (shared_loop) flags.emplace_back("--shared-loop");
  std::future<death_log> deaths;  // Outlives the server, whose end it waits for.
  server_process server{flags};
  redis_client control{server.port()};
  redis_client subscriber{server.port()};
  checked_call(subscriber, {"SUBSCRIBE", "nodes"});
  checked_call(control, {"NODE.BEAT", crashed_node});

  const auto start = clock::now();
  const auto end = start + trial_length;
  deaths = std::async(std::launch::async, watch_deaths, std::move(subscriber), end);
  std::vector<std::future<node_log>> nodes(healthy_nodes);
  for (int number = 0; auto& node : nodes) {
    node = std::async(std::launch::async, send_heartbeats, server.port(), number++, end);
  }
  std::vector<std::future<std::size_t>> queries(query_clients);
  for (auto& client : queries) client = std::async(std::launch::async, send_queries, server.port(), end);

  trial_result result;
  for (auto& node : nodes) {
    const node_log log = node.get();
    result.beat_latencies.insert(result.beat_latencies.end(), log.latencies.begin(), log.latencies.end());
    result.nodes_past_timeout += log.past_timeout ? 1 : 0;
  }
  std::ranges::sort(result.beat_latencies);
  for (auto& client : queries) result.queries += client.get();
  result.statistics = checked_call(control, {"STATS"});

  server.signal(SIGTERM);
  if (const auto ending = server.wait(); ending.status != 0) {
    throw std::runtime_error{fmt::format("the server ended with status {}: {}", ending.status, ending.output)};
  }
  const death_log dead = deaths.get();
  result.nodes_wrongly_dead = dead.healthy.size();
  if (dead.crash_noticed) result.crash_noticed_after = *dead.crash_noticed - start;
  return result;
}

}  // namespace control_plane::demo
