// Binding and address look-up, against the kernel. `this_machine` holds on any machine. The disabled suites need the
// two-node guest that `./dev numa-test` starts.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "numa/threads.hpp"
#include "support/forked_child.hpp"

namespace heddle::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

unsigned node_by_kernel() {
  unsigned node = 0;
  ::getcpu(nullptr, &node);
  return node;
}

TEST(this_machine, each_loop_runs_on_its_own_core_and_the_caller_is_left_alone) {
  const std::vector<unsigned> before = allowed_cpus();
  const std::vector<unsigned> cores{before.back(), before.front()};
  const loop_pool shards{"net", 3, {.pin = pin::to_cores(cores)}};
  for (std::size_t i = 0; i < shards.size(); ++i) {
    EXPECT_THAT(block_on(shards[i], allowed_cpus), ElementsAre(cores[i % 2]));
    EXPECT_EQ(block_on(shards[i], current_numa_node), block_on(shards[i], node_by_kernel));
  }
  EXPECT_EQ(allowed_cpus(), before);
}

TEST(this_machine, a_pool_is_no_larger_than_its_cores_by_default) {
  const unsigned core = allowed_cpus().back();
  const pool cpu{"cpu", {.pin = pin::to_cores({core})}};
  EXPECT_EQ(cpu.size(), 1);
  EXPECT_THAT(block_on(cpu, allowed_cpus), ElementsAre(core));
}

TEST(this_machine, a_pin_with_no_list_keeps_within_the_affinity_mask) {
  const unsigned core = allowed_cpus().back();
  std::jthread{[core] {
    cpu_set_t mask{};
    CPU_SET(core, &mask);
    ASSERT_EQ(::sched_setaffinity(0, sizeof mask, &mask), 0);
    for (const pin& where : {pin::to_cores(), pin::to_nodes()}) {
      EXPECT_THAT(block_on(loop{"io", {.pin = where}}, allowed_cpus), ElementsAre(core));
    }
  }}.join();
}

TEST(this_machine, threads_and_processes_do_not_inherit_a_pin) {
  const std::vector<unsigned> all = allowed_cpus();
  const loop pinned{"pinned", {.pin = pin::to_cores({all.front()})}};
  EXPECT_EQ(block_on(pinned, available_cpus), available_cpus());

  const blocking_pool disk{"disk"};
  EXPECT_EQ(block_on(pinned, on(disk, allowed_cpus)), all);
  EXPECT_EQ(block_on(pinned, [] { return with_host_settings(allowed_cpus); }), all);
  EXPECT_EQ(block_on(pinned, allowed_cpus), std::vector{all.front()});

  const auto compare_in_child = [&] { return status_of_child([&] { return allowed_cpus() == all ? 0 : 1; }); };
  EXPECT_EQ(block_on(pinned, compare_in_child), 0);
}

TEST(this_machine, a_container_takes_its_node_along) {
  std::vector<int, node_allocator<int>> values(100'000, 7, node_allocator<int>{numa_nodes().back()});
  std::vector<int, node_allocator<int>> moved;
  moved = std::move(values);
  EXPECT_EQ(moved.get_allocator().node(), numa_nodes().back());
  EXPECT_EQ(std::ranges::count(moved, 7), 100'000);
}

// CPUs 0 and 1 are on node 0, and CPUs 2 and 3 on node 1.
struct DISABLED_guest : ::testing::Test {
  void SetUp() override { ASSERT_THAT(numa_nodes(), ElementsAre(0, 1)); }

  loop_pool nodes{"node", 2, {.pin = pin::to_nodes()}};
};

TEST_F(DISABLED_guest, threads_are_bound_to_the_cpus_of_their_node) {
  EXPECT_THAT(block_on(nodes[0], allowed_cpus), ElementsAre(0, 1));
  EXPECT_THAT(block_on(nodes[1], allowed_cpus), ElementsAre(2, 3));
  const pool cpu{"cpu", {.pin = pin::to_cores()}};
  for (const unsigned node : {0, 1, 1, 0}) {
    ASSERT_TRUE(settle(cpu));
    EXPECT_EQ(block_on(cpu, node_by_kernel, {.node = node}), node);
  }
}

TEST_F(DISABLED_guest, near_runs_work_where_the_page_was_first_touched) {
  const pool cpu{"cpu", {.pin = pin::to_cores()}};
  for (const unsigned node : {0, 1, 1, 0}) {
    void* const page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT_EQ(numa_node_of(page), std::nullopt);
    block_on(nodes[node], [page] { std::memset(page, 1, 1); });
    EXPECT_EQ(numa_node_of(page), node);
    ASSERT_TRUE(settle(cpu));
    EXPECT_EQ(block_on(cpu, node_by_kernel, {.near = page}), node);
    ::munmap(page, 1);
    EXPECT_EQ(numa_node_of(page), std::nullopt);
    EXPECT_EQ(block_on(cpu, ready(1), {.near = page}), 1);
  }
}

TEST_F(DISABLED_guest, allocated_memory_is_on_its_node_whoever_touches_it) {
  for (const unsigned node : {0, 1}) {
    EXPECT_EQ(block_on(nodes[node], [] { return node_allocator<char>{}.node(); }), node);
    const node_allocator<char> memory{node};
    for (const std::size_t size : {1, 10'000, 4'000'000}) {
      block_on(nodes[1 - node], [&] {
        char* const bytes = memory.allocate(size);
        EXPECT_EQ(numa_node_of(bytes + size - 1), node);
        std::memset(bytes, 1, size);
        EXPECT_THAT((std::array{numa_node_of(bytes), numa_node_of(bytes + size - 1)}), Each(node));
        memory.deallocate(bytes, size);
      });
    }
  }
}

task<int> frames_away_from(unsigned node, int depth) {
  const int in_frame = depth;
  int below = 0;
  if (depth != 0) below = co_await frames_away_from(node, depth - 1);
  co_return below + (numa_node_of(&in_frame) == node ? 0 : 1);
}

TEST_F(DISABLED_guest, frames_come_from_the_workers_node_though_the_other_has_empty_slabs) {
  const pool cpu{"cpu", {.threads = 2, .pin = pin::to_nodes()}};
  for (const unsigned node : {0, 1, 0, 1}) {
    ASSERT_TRUE(settle(cpu));
    EXPECT_EQ(block_on(nodes[node], [node] { return frames_away_from(node, 10'000); }), 0);
    const auto own_queues = [] { return numa_node_of(detail::this_fork_site()); };
    EXPECT_EQ(block_on(cpu, own_queues, {.node = node}), node);
  }
}

// The same guest, in a cpuset with only node 0 and its CPUs.
TEST(DISABLED_confined_guest, what_the_cpuset_forbids_is_left_out_or_refused) {
  EXPECT_THAT(numa_nodes(), ElementsAre(0));
  const loop_pool shards{"net", 2, {.pin = pin::to_nodes()}};
  EXPECT_THAT(block_on(shards[1], allowed_cpus), ElementsAre(0, 1));
  const auto names = throws_with<std::system_error>;
  EXPECT_THAT([] { loop("io", {.pin = pin::to_cores({3})}); }, names("to core 3"));
  EXPECT_THAT([] { pool("cpu", {.pin = pin::to_nodes({1})}); }, names("to NUMA node 1"));
  EXPECT_THAT([] { return node_allocator<int>{1}; }, names("to NUMA node 1"));
}

}  // namespace
}  // namespace heddle::testing
