#pragma once

#include <chrono>
#include <cstddef>
#include <heddle/heddle.hpp>

#include "modules/kv_store.hpp"
#include "modules/node_manager.hpp"
#include "modules/publisher.hpp"
#include "modules/task_manager.hpp"

namespace control_plane {

struct cluster_options {
  std::size_t shards = 1;
  bool shared_loop = false;
  std::size_t preloaded_tasks = 1'000'000;
  std::chrono::milliseconds node_timeout{5000};
};

/// The control plane's threads and the modules on them. A front end serves its connections on `network` and calls the
/// modules from there.
class cluster {
 public:
  using layout = heddle::lanes<heddle::lane<"tasks", task_manager>, heddle::lane<"pubsub", publisher>>;

  /// Returns once the task table is loaded. Call it from a plain thread.
  explicit cluster(const cluster_options& options);

  // Each member is stopped before those above it, which it may use.
  heddle::loop main_loop{"main"};
  heddle::loop_pool network;
  layout lanes;

  kv_store values;
  heddle::owned<node_manager> nodes;
  heddle::owned<task_manager> tasks;
  heddle::owned<publisher> channels;

 private:
  heddle::task<> detect_failures();

  heddle::periodic failure_detector_;
};

}  // namespace control_plane
