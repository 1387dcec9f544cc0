// Deciding what a pool runs first and where: priorities, time slices, live tuning and NUMA placement.
#include <heddle/heddle.hpp>

#include <atomic>
#include <cstdint>
#include <numeric>
#include <vector>

#include <fmt/core.h>

namespace {

// snippet: checkpoint
heddle::task<> search_for_ever(std::uint64_t& state) {
  while (true) {
    state = (state * 6364136223846793005U) + 1;
    co_await heddle::checkpoint();  // Lets other work in, and throws once this task is cancelled.
  }
}
// end snippet

bool urgent_work_passes_an_endless_search() {
  std::uint64_t state = 0;
  // snippet: priorities
  heddle::pool cpu{"cpu", {.threads = 1}};
  auto search = heddle::spawn(cpu, search_for_ever(state), {.name = "search", .priority = heddle::priority::low});
  const int answer = heddle::block_on(cpu, [] { return 42; }, {.priority = heddle::priority::high});
  search.cancel();
  // end snippet
  return answer == 42;
}

bool tuning_loses_nothing() {
  std::atomic<int> done = 0;
  // snippet: tuning
  heddle::pool cpu{"cpu", {.threads = 4}};
  for (int i = 0; i < 1000; ++i) cpu.post([&done] { ++done; });
  cpu.resize(1);            // The three that leave pass on their queues.
  cpu.set_max_queued(100);  // From now on `try_post` refuses, and `on` waits, beyond this.
  cpu.stop();
  // end snippet
  return done == 1000;
}

bool work_follows_its_data() {
  // snippet: placement
  heddle::pool cpu{"cpu", {.pin = heddle::pin::to_cores()}};
  heddle::loop_pool shards{"net", 2, {.pin = heddle::pin::to_nodes()}};

  const unsigned node = heddle::numa_nodes().back();
  std::vector<int, heddle::node_allocator<int>> table(100'000, 1, heddle::node_allocator<int>{node});
  const auto add_up = [&table] { return std::reduce(table.begin(), table.end()); };

  auto by_address = heddle::spawn(cpu, add_up, {.near = table.data()});
  auto by_number = heddle::spawn(cpu, add_up, {.node = node});
  const int total = by_address.get() + by_number.get();
  // end snippet
  fmt::print("The table is on node {}, and {} on node {}. Steals across nodes: {}\n", node, shards[1].name(),
             heddle::block_on(shards[1], heddle::current_numa_node), cpu.stats().steals_across_nodes);
  return total == 200'000;
}

}  // namespace

int main() {
  return urgent_work_passes_an_endless_search() && tuning_loses_nothing() && work_follows_its_data() ? 0 : 1;
}
