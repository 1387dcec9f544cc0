#include "modules/node_manager.hpp"

#include "modules/refusal.hpp"

namespace control_plane {

void node_manager::beat(const std::string& id) {
  if (id.empty()) throw refusal{"node id is empty"};
  refuse_if_longer("node id", id, max_id_bytes);
  sweeps_since_beat_[id] = 0;
}

std::vector<std::string> node_manager::list() const {
  std::vector<std::string> ids;
  ids.reserve(sweeps_since_beat_.size());
  for (const auto& node : sweeps_since_beat_) ids.push_back(node.first);
  return ids;
}

std::vector<std::string> node_manager::sweep() {
  std::vector<std::string> dead;
  for (auto node = sweeps_since_beat_.begin(); node != sweeps_since_beat_.end();) {
    if (++node->second > sweeps_per_timeout) {
      dead.push_back(node->first);
      node = sweeps_since_beat_.erase(node);
    } else {
      ++node;
    }
  }
  return dead;
}

}  // namespace control_plane
