#include "modules/cluster.hpp"

namespace control_plane {

cluster::cluster(const cluster_options& options)
    : network{"net", options.shards},
      lanes{main_loop, {.shared = options.shared_loop}},
      values{options.shared_loop ? kv_store{main_loop} : kv_store{network}},
      nodes{lanes.make<node_manager>()},
      tasks{lanes.make<task_manager>(options.preloaded_tasks)},
      channels{lanes.make<publisher>()},
      // A fixed delay leaves a whole interval for heartbeats after every sweep, however late that sweep was.
      failure_detector_{
          main_loop.every(std::chrono::nanoseconds{options.node_timeout} / node_manager::sweeps_per_timeout,
                          "node.detect", [this] { return detect_failures(); }, {.pace = heddle::pace::fixed_delay})} {
  heddle::block_on(main_loop, tasks.call("task.ready", [](task_manager&) {}), {.name = "server.start"});
}

heddle::task<> cluster::detect_failures() {
  // Heartbeats come in through the network loops. While one of them is stuck, silence proves nothing.
  for (std::size_t i = 0; i < network.size(); ++i) co_await heddle::on(network[i], [] {}, {.name = "node.probe"});

  for (std::string& id : co_await nodes.call("node.sweep", &node_manager::sweep)) {
    co_await channels.call("pubsub.publish", &publisher::publish, "nodes", std::move(id));
  }
}

}  // namespace control_plane
