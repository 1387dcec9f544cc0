// The placement policy, on machines that hwloc makes up. Binding does nothing there, so any host will do.
#include <algorithm>
#include <cstdlib>
#include <deque>
#include <latch>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "exec/placement.hpp"
#include "exec/topology.hpp"
#include "numa/threads.hpp"

namespace heddle::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment meanwhile.
class synthetic_machine {
 public:
  explicit synthetic_machine(const std::string& description, bool binds_for_real = false) {
    ::setenv("HWLOC_SYNTHETIC", description.c_str(), 1);
    if (binds_for_real) ::setenv("HWLOC_THISSYSTEM", "1", 1);
    detail::topology::reload();
    ::unsetenv("HWLOC_SYNTHETIC");
    ::unsetenv("HWLOC_THISSYSTEM");
  }
  ~synthetic_machine() { detail::topology::reload(); }
};
// NOLINTEND(concurrency-mt-unsafe)

/// Cores are numbered in order. Each 2 share a level 2 cache, and each 8 a level 3 cache.
struct shape {
  unsigned nodes;
  unsigned cores;

  [[nodiscard]] unsigned cores_per_node() const { return cores / nodes; }
  [[nodiscard]] std::string description() const {
    return fmt::format("package:{} [numa] l3:{} l2:4 core:2 pu:1", nodes, cores_per_node() / 8);
  }
  friend std::ostream& operator<<(std::ostream& out, const shape& shown) {
    return out << shown.nodes << "_nodes_" << shown.cores << "_cores";
  }
};

struct machines : ::testing::TestWithParam<shape> {
  const shape size = GetParam();
  const unsigned last_node = size.nodes - 1;
  synthetic_machine machine{size.description()};
  error_log errors;

  [[nodiscard]] pool_options one_on_each_core() const { return {.threads = size.cores, .pin = pin::to_cores()}; }
};

INSTANTIATE_TEST_SUITE_P(synthetic, machines, ::testing::Values(shape{2, 64}, shape{4, 256}),
                         ::testing::PrintToStringParamName{});

/// Occupies a worker of a node that has an idle one, until destruction.
class node_blocker {
 public:
  node_blocker(const pool& cpu, unsigned node) {
    std::promise<unsigned> entered;
    auto entered_on = entered.get_future();
    auto block = [entered = std::move(entered), released = released_.get_future()]() mutable {
      entered.set_value(current_numa_node());
      released.wait();
    };
    spawn(cpu, std::move(block), {.node = node});
    EXPECT_EQ(entered_on.get(), node);
  }

 private:
  std::promise<void> released_;
};

task<unsigned> node_after_sleep() {
  co_await sleep_for(200us);
  co_return current_numa_node();
}

TEST_P(machines, distance_grows_with_each_cache_that_is_not_shared) {
  std::vector<unsigned> in_order(size.cores);
  std::ranges::iota(in_order, 0);
  const detail::placement places{"cpu", pin::to_cores(in_order)};
  EXPECT_EQ(numa_nodes().size(), size.nodes);
  EXPECT_EQ(places.domain_count(), size.nodes);
  EXPECT_EQ(places.cpu_count(), size.cores);

  const auto levels_apart = [&](unsigned a, unsigned b) {
    return std::ranges::count_if(std::array{1U, 2U, 8U, size.cores_per_node()},
                                 [&](unsigned n) { return a / n != b / n; });
  };
  for (unsigned thief = 0; thief < size.cores; ++thief) {
    std::set<std::pair<unsigned, std::ptrdiff_t>> ranks;
    for (const unsigned victim : in_order) ranks.emplace(places.distance(thief, victim), levels_apart(thief, victim));
    ASSERT_EQ(ranks.size(), 5);
    ASSERT_TRUE(std::ranges::is_sorted(ranks, {}, [](const auto& rank) { return rank.second; }));
  }
}

TEST_P(machines, a_thief_robs_the_nearest_worker_first) {
  // Worker 0 is the thief. The others are listed from the farthest to the nearest.
  const std::vector<unsigned> cores{0, size.cores - 1, 8, 2, 1};
  std::latch all_busy{5};
  std::latch all_offered{4};
  std::latch all_stolen{4};
  std::vector<int> robbed;
  pool cpu{"cpu", {.threads = cores.size(), .pin = pin::to_cores(cores)}};
  for (std::size_t i = 0; i < cores.size(); ++i) {
    cpu.post([&] {
      all_busy.arrive_and_wait();
      const int worker = thread_name().back() - '0';
      if (worker == 0) return all_offered.wait();
      join(
          [&] {
            all_offered.count_down();
            all_stolen.wait();
          },
          [&] {
            robbed.push_back(worker);
            all_stolen.count_down();
          });
    });
  }
  all_stolen.wait();
  EXPECT_THAT(robbed, ElementsAre(4, 3, 2, 1));
}

TEST_P(machines, work_stays_on_its_node_as_it_sleeps_yields_and_forks) {
  pool cpu{"cpu", one_on_each_core()};
  loop io{"io"};
  const auto wander = [&]() -> task<std::vector<unsigned>> {
    std::vector<unsigned> seen{current_numa_node()};
    seen.push_back(co_await node_after_sleep());
    co_await yield();
    seen.push_back(current_numa_node());
    co_await on(io, [] {});
    seen.push_back(current_numa_node());

    const auto [left, right] = co_await when_all(node_after_sleep(), node_after_sleep());
    std::latch both{2};  // Makes the second call be stolen.
    const auto meet = [&] { return both.arrive_and_wait(), current_numa_node(); };
    const auto [first, second] = join(meet, meet);
    seen.insert(seen.end(), {left, right, first, second, co_await with_timeout(forever, node_after_sleep())});
    co_return seen;
  };
  for (const unsigned node : numa_nodes()) {
    ASSERT_TRUE(settle(cpu));
    EXPECT_THAT(block_on(cpu, wander, {.node = node}), Each(node));
  }
  EXPECT_EQ(cpu.stats().steals_across_nodes, 0);
}

TEST_P(machines, a_worker_sends_work_to_another_node) {
  pool cpu{"cpu", one_on_each_core()};
  ASSERT_TRUE(settle(cpu));
  const auto visit = [&]() -> task<std::pair<unsigned, unsigned>> {
    const unsigned there = co_await on(cpu, current_numa_node, {.node = last_node});
    co_return std::pair{there, current_numa_node()};
  };
  EXPECT_EQ(block_on(cpu, visit, {.node = 0}), std::pair(last_node, 0U));
  EXPECT_EQ(cpu.stats().steals_across_nodes, 0);
}

TEST_P(machines, near_follows_the_node_of_an_address) {
  const int data = 0;
  const unsigned home = numa_node_of(&data).value();  // On a made-up machine, the first node has all memory.
  pool cpu{"cpu", {.threads = 8, .pin = pin::to_nodes({last_node, home})}};
  for (int round = 0; round < 8; ++round) {
    ASSERT_TRUE(settle(cpu));
    EXPECT_EQ(block_on(cpu, node_after_sleep(), {.near = &data}), home);
  }
}

TEST_P(machines, work_crosses_only_when_its_node_is_full_and_is_then_counted) {
  pool cpu{"cpu", one_on_each_core()};
  std::deque<node_blocker> blockers;
  ASSERT_TRUE(settle(cpu));
  while (blockers.size() + 1 < size.cores_per_node()) blockers.emplace_back(cpu, last_node);
  EXPECT_EQ(block_on(cpu, current_numa_node, {.node = last_node}), last_node);

  ASSERT_TRUE(settle(cpu, blockers.size()));
  blockers.emplace_back(cpu, last_node);
  EXPECT_EQ(cpu.stats().steals_across_nodes, 0);
  EXPECT_NE(block_on(cpu, current_numa_node, {.node = last_node}), last_node);
  EXPECT_GE(cpu.stats().steals_across_nodes, 1);
}

TEST_P(machines, work_that_crossed_goes_home_when_it_next_wakes) {
  pool cpu{"cpu", {.threads = size.nodes, .pin = pin::to_nodes()}};
  ASSERT_TRUE(settle(cpu));
  std::optional<node_blocker> busy{std::in_place, cpu, last_node};
  std::promise<unsigned> started_on;
  event wake;
  const auto work = [&]() -> task<unsigned> {
    started_on.set_value(current_numa_node());
    co_await wake.wait();
    co_return current_numa_node();
  };
  auto woke_on = spawn(cpu, work, {.node = last_node});
  EXPECT_NE(started_on.get_future().get(), last_node);
  busy.reset();
  ASSERT_TRUE(settle(cpu));
  wake.set();
  EXPECT_EQ(woke_on.get(), last_node);
}

TEST_P(machines, work_for_a_node_with_no_worker_runs_though_the_others_are_never_idle) {
  std::atomic<bool> has_run = false;
  pool cpu{"cpu", {.threads = 1, .pin = pin::to_nodes()}};
  spawn(cpu, [&]() -> task<> {
    spawn(cpu, [&] { has_run = true; }, {.node = last_node});
    while (!has_run) co_await yield();
  });
  EXPECT_TRUE(eventually([&] { return has_run.load(); }));
}

TEST_P(machines, the_children_of_a_scope_keep_their_parents_node) {
  pool cpu{"cpu", one_on_each_core()};
  for (const unsigned node : numa_nodes()) {
    std::array<unsigned, 4> seen{};
    const auto body = [&](scope& children) -> task<> {
      for (unsigned& each : seen) children.spawn([&each]() -> task<> { each = co_await node_after_sleep(); });
      co_return;
    };
    ASSERT_TRUE(settle(cpu));
    block_on(cpu, with_scope(body), {.node = node});
    EXPECT_THAT(seen, Each(node));
  }
}

TEST_P(machines, resizing_across_nodes_loses_nothing) {
  pool cpu{"cpu", {.threads = 2, .pin = pin::to_cores()}};
  const auto work = [](unsigned value) -> task<unsigned> {
    co_await yield();
    co_await when_all(node_after_sleep(), node_after_sleep());
    co_return value;
  };
  std::vector<join_handle<unsigned>> results;
  for (const unsigned threads : {size.cores, 1U, size.nodes + 1, size.nodes - 1, 1U}) {
    for (unsigned i = 0; i < 100; ++i) {
      results.push_back(spawn(cpu, work(static_cast<unsigned>(results.size())), {.node = i % size.nodes}));
    }
    cpu.resize(threads);
  }
  for (unsigned i = 0; i < results.size(); ++i) ASSERT_EQ(results[i].get(), i);
  EXPECT_THAT(errors.entries(), ElementsAre());
}

TEST(synthetic, threads_spread_over_nodes_and_cores_before_they_share_one) {
  const synthetic_machine machine{"package:2 [numa] core:2 pu:2"};
  const detail::placement places{"cpu", pin::to_cores()};
  std::vector<unsigned> cores;
  for (std::size_t thread = 0; thread < 9; ++thread) cores.push_back(places.pin_of_thread(thread).ids.at(0));
  EXPECT_THAT(cores, ElementsAre(0, 4, 2, 6, 1, 5, 3, 7, 0));
}

TEST(synthetic, loops_and_lanes_take_their_places_by_the_systems_numbers) {
  const synthetic_machine machine{"package:3 [numa(indexes=7,0,4)] core:2 pu:1"};
  EXPECT_THAT(numa_nodes(), ElementsAre(0, 4, 7));
  const loop_pool shards{"net", 4, {.pin = pin::to_nodes()}};
  std::vector<unsigned> nodes;
  for (std::size_t i = 0; i < shards.size(); ++i) nodes.push_back(block_on(shards[i], current_numa_node));
  EXPECT_THAT(nodes, ElementsAre(0, 4, 7, 0));

  loop io{"io", {.pin = pin::to_cores({1, 2})}};
  EXPECT_EQ(block_on(io, current_numa_node), 7);
  lanes<lane<"own", int>> threads{io, {.per_lane = {{"own", {.pin = pin::to_cores({5})}}}}};
  EXPECT_EQ(block_on(threads.get<int>(), current_numa_node), 4);
}

TEST(synthetic, unknown_cores_and_nodes_are_named) {
  const synthetic_machine machine{"package:2 [numa] core:4 pu:1"};
  const auto names = throws_with<std::invalid_argument>;
  EXPECT_THAT([] { pool("cpu", {.pin = pin::to_cores({0, 8})}); },
              names("\"cpu\" asks for core 8, but this machine has only 0-7"));
  EXPECT_THAT([] { loop("io", {.pin = pin::to_nodes({2})}); },
              names("\"io\" asks for NUMA node 2, but this machine has only 0-1"));
  EXPECT_THAT([] { loop_pool("net", 1, {.pin = pin::to_cores({0, ~0U})}); }, names("\"net\" asks for core 4294967295"));
  EXPECT_THAT([] { loop("io", {.pin = {.ids = {1}}}); }, names("no unit"));
  EXPECT_THAT([] { pool("cpu", {.threads = 0, .pin = pin::to_nodes()}); }, names("but got 0"));
  EXPECT_THAT([] { return node_allocator<int>{5}; }, names("NUMA node 5"));
  for (const pin& where : {pin{}, pin::to_nodes({1})}) {
    const pool cpu{"cpu", {.threads = 1, .pin = where}};
    EXPECT_THAT([&] { spawn(cpu, [] {}, {.node = 2}); }, names("\"cpu\" asks for NUMA node 2"));
    EXPECT_EQ(block_on(cpu, ready(1), {.node = 0}), 1);
  }
}

TEST(synthetic, a_binding_that_the_kernel_refuses_is_named) {
  const unsigned real = allowed_cpus().front();
  const synthetic_machine machine{fmt::format("package:2 [numa(indexes=0,1000)] pu:1(indexes={},8191)", real), true};
  const auto names = throws_with<std::system_error>;
  EXPECT_THAT([] { loop("io", {.pin = pin::to_cores({8191})}); }, names("a thread of \"io\" to core 8191: Invalid"));
  EXPECT_THAT([] { pool("cpu", {.pin = pin::to_nodes({1000})}); }, names("a thread of \"cpu\" to NUMA node 1000"));
  EXPECT_THAT([] { return node_allocator<int>{1000}; }, names("cannot bind memory to NUMA node 1000"));

  pool cpu{"cpu", {.threads = 1, .pin = pin::to_cores({real, 8191})}};
  EXPECT_THAT([&] { cpu.resize(2); }, names("core 8191"));
  EXPECT_EQ(cpu.size(), 1);
  EXPECT_EQ(block_on(cpu, ready(1), {.node = 1000}), 1);
}

TEST(synthetic, node_memory_is_aligned_and_no_page_serves_two_nodes) {
  const synthetic_machine machine{"package:2 [numa] pu:1"};
  std::array<std::set<std::uintptr_t>, 2> pages;
  const auto use = [&]<std::size_t Alignment>(unsigned node, std::size_t count) {
    struct alignas(Alignment) item {};
    const node_allocator<item> memory{node};
    item* const items = memory.allocate(count);
    const auto address = reinterpret_cast<std::uintptr_t>(items);
    EXPECT_EQ(address % Alignment, 0);
    std::ranges::fill(std::as_writable_bytes(std::span{items, count}), std::byte{1});
    if (count == 1 && Alignment <= 64) pages.at(node).insert(address / 4096);
    memory.deallocate(items, count);  // This empties the slab, which the other node must not be given.
  };
  for (const std::size_t count : {0, 1, 17, 272, 273, 20'000}) {
    for (const unsigned node : {0, 1}) {
      use.operator()<1>(node, count);
      use.operator()<64>(node, count);
      use.operator()<256>(node, count);
    }
  }
  for (const std::uintptr_t page : pages[0]) EXPECT_FALSE(pages[1].contains(page));
  EXPECT_THROW(static_cast<void>(node_allocator<int>{0}.allocate(~std::size_t{0} / 2)), std::bad_array_new_length);
}

}  // namespace
}  // namespace heddle::testing
