#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace control_plane::demo {

using milliseconds = std::chrono::duration<double, std::milli>;

inline constexpr int healthy_nodes = 20;
inline constexpr int query_clients = 4;
inline constexpr int table_rows = 2'000'000;
inline constexpr std::chrono::milliseconds beat_period{50};
inline constexpr std::chrono::milliseconds node_timeout{400};
inline constexpr std::chrono::seconds trial_length{6};

struct trial_result {
  std::vector<milliseconds> beat_latencies;  // Sorted.
  std::size_t nodes_past_timeout = 0;        // Healthy, yet once unacknowledged for longer than the timeout.
  std::size_t nodes_wrongly_dead = 0;
  std::optional<milliseconds> crash_noticed_after;
  std::size_t queries = 0;
  std::string statistics;
};

/// Starts a server and loads it with heartbeats and slow queries. One more node falls silent after its first beat.
trial_result run_trial(bool shared_loop);

}  // namespace control_plane::demo
