// Seven ways to arrange a service's threads. Each function runs one, and gives whether its result was right.
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <numeric>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;
using heddle::task;

namespace {

// snippet: loop_pool
bool count_on_shards() {
  using visit_counts = std::map<std::string, int>;
  heddle::loop_pool shards{"net", 4};
  std::vector<heddle::owned<visit_counts>> parts;
  for (std::size_t i = 0; i < shards.size(); ++i) parts.emplace_back(shards[i]);

  const auto visit = [&](const std::string& user) {
    const auto& part = parts[std::hash<std::string>{}(user) % parts.size()];
    return part.call([user](visit_counts& counts) { return ++counts[user]; });  // One thread for each part: no lock.
  };
  heddle::block_on(shards.next(), visit("ada"));
  return heddle::block_on(shards.next(), visit("ada")) == 2;
}
// end snippet

long add_up(std::span<const int> values) { return std::reduce(values.begin(), values.end(), 0L); }

// snippet: io_and_compute
bool compute_off_the_loop() {
  heddle::pool cpu{"cpu", {.max_queued = 256}};  // Beyond that, `on` waits, so the loop stops taking in work.
  heddle::loop io{"io"};
  return heddle::block_on(io, [&]() -> task<bool> {
    const std::vector<int> request(100'000, 1);
    co_return co_await heddle::on(cpu, [&] { return add_up(request); }, {.name = "add-up"}) == 100'000;
  });
}
// end snippet

// snippet: pipeline
bool run_in_stages() {
  heddle::pool cpu{"cpu"};
  heddle::loop io{"io"};
  long total = 0;
  const auto square = [](long number) { return number * number; };
  const auto write = [&](const std::vector<long>& rows) { total += std::reduce(rows.begin(), rows.end()); };
  const heddle::pipeline stages = heddle::pipeline::from(std::views::iota(1, 101))
                                      .map("square", square, {.on = cpu, .concurrency = cpu.size()})
                                      .batch("batch", 32, 10ms)
                                      .for_each("write", write, {.dedicated_thread = true});
  heddle::block_on(io, stages.run());
  return total == 338'350;
}
// end snippet

// snippet: work_stealing
long add_up_in_halves(std::span<const int> values) {
  if (values.size() <= 4096) return add_up(values);
  const std::size_t half = values.size() / 2;
  const auto [left, right] = heddle::join([=] { return add_up_in_halves(values.first(half)); },
                                          [=] { return add_up_in_halves(values.subspan(half)); });
  return left + right;
}

bool share_one_job() {
  heddle::pool cpu{"cpu"};
  const std::vector<int> values(100'000, 1);
  return heddle::block_on(cpu, [&] { return add_up_in_halves(values); }) == 100'000;
}
// end snippet

// snippet: priorities
task<> search_for_ever(std::uint64_t& state) {
  while (true) {
    state = (state * 6364136223846793005U) + 1;
    co_await heddle::checkpoint();  // Lets other work in, and throws once this task is cancelled.
  }
}

bool answer_during_a_search() {
  std::uint64_t state = 0;
  heddle::pool cpu{"cpu", {.threads = 1}};
  heddle::spawn(cpu, search_for_ever(state), {.name = "search", .priority = heddle::priority::low});
  return heddle::block_on(cpu, [] { return 42; }, {.priority = heddle::priority::high}) == 42;
}
// end snippet

// snippet: blocking_pool
bool ask_a_slow_disk() {
  heddle::blocking_pool disk{"disk", {.max_threads = 4, .max_queued = 100}};
  heddle::loop io{"io"};
  return heddle::block_on(io, [&]() -> task<bool> {
    // A dead network mount could hang this call, so it borrows nothing and is not waited for.
    const auto measure = [] { return std::filesystem::space(".").capacity; };
    co_return co_await heddle::with_timeout(30s, heddle::on(disk, measure, {.abandon_on_cancel = true})) > 0;
  });
}
// end snippet

// snippet: pinned
bool keep_work_near_its_data() {
  heddle::loop_pool shards{"net", heddle::available_cpus(), {.pin = heddle::pin::to_cores()}};
  heddle::pool cpu{"cpu", {.pin = heddle::pin::to_nodes()}};
  const heddle::node_allocator<int> far_node{heddle::numa_nodes().back()};
  const std::vector<int, heddle::node_allocator<int>> table(100'000, 1, far_node);
  const auto scan = [&table] { return add_up(table); };
  return heddle::block_on(shards.next(), heddle::on(cpu, scan, {.near = table.data()})) == 100'000;
}
// end snippet

}  // namespace

int main() {
  const std::pair<const char*, bool (*)()> patterns[] = {{"loop pool", count_on_shards},
                                                         {"I/O plus compute", compute_off_the_loop},
                                                         {"pipeline", run_in_stages},
                                                         {"work stealing", share_one_job},
                                                         {"priorities", answer_during_a_search},
                                                         {"blocking pool", ask_a_slow_disk},
                                                         {"pinned", keep_work_near_its_data}};
  bool is_all_right = true;
  for (const auto& [name, run] : patterns) {
    const bool is_right = run();
    std::cout << name << (is_right ? ": right\n" : ": WRONG\n");
    is_all_right &= is_right;
  }
  return is_all_right ? 0 : 1;
}
