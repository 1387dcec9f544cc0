#include <fmt/core.h>

#include <cstdio>
#include <string>

#include "harness/measure.hpp"
#include "sync/sides.hpp"

namespace bench {
namespace {

/// Runs peer.go, which warms up, checks its result and prints the cost.
sampler go_side(const char* work, std::size_t threads, std::size_t parties) {
  return [=](effort amount) {
    const std::string command = fmt::format("'{}' {} {} {} {} {}", BENCH_GO_PEER, work, threads, parties,
                                            sync_work::share_of(amount, parties), sync_work::channel_capacity);
    std::FILE* const output = popen(command.c_str(), "r");
    expect(output != nullptr, "the Go program starts");
    double cost = 0;
    const bool has_cost = std::fscanf(output, "%lf", &cost) == 1;
    expect(pclose(output) == 0 && has_cost, "the Go program gives a cost");
    return cost;
  };
}

}  // namespace

std::vector<row> sync_rows() {
  std::vector<row> rows;
  for (const std::size_t threads : {1U, 2U}) {
    for (const std::size_t pairs : {1U, 4U}) {
      rows.push_back({fmt::format("channel-{0}to{0}-{1}", pairs, threads), "ns/item",
                      [=](effort amount) { return heddle_sync::channel(amount, threads, pairs); }, "Go",
                      go_side("channel", threads, pairs), times_better(threads == 1 ? 4 : 3.5)});
    }
    rows.push_back({fmt::format("mutex-{}", threads), "ns/lock", on_threads(threads, heddle_sync::mutex), "Go",
                    go_side("mutex", threads, sync_work::contenders), times_better(threads == 1 ? 2 : 1)});
    rows.push_back({fmt::format("pipeline-{}", threads), "ns/item", on_threads(threads, heddle_sync::pipeline),
                    "oneTBB", on_threads(threads, tbb_sync::pipeline), times_better(2)});
  }
  return rows;
}

}  // namespace bench
