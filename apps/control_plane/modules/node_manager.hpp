#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace control_plane {

/// Knows which nodes are alive.
///
/// It measures silence in sweeps and never reads a clock. Time in which the server could not listen, however long,
/// therefore counts as one sweep, and heartbeats that queued up meanwhile are heard before anyone is declared dead.
class node_manager {
 public:
  static constexpr int sweeps_per_timeout = 10;
  static constexpr std::size_t max_id_bytes = 256;

  /// Notes a sign of life. The first one registers the node, also after its death.
  void beat(const std::string& id);

  /// The live nodes, sorted.
  [[nodiscard]] std::vector<std::string> list() const;

  /// Forgets and returns the nodes that were silent for `sweeps_per_timeout` whole intervals between sweeps.
  std::vector<std::string> sweep();

 private:
  std::map<std::string, int> sweeps_since_beat_;
};

}  // namespace control_plane
