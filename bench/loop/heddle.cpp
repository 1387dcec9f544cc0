#include <heddle/heddle.hpp>

#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "loop/heddle_loop.hpp"
#include "loop/sides.hpp"
#include "loop/workloads.hpp"

namespace bench::heddle_side {
namespace {

using namespace std::chrono_literals;

struct heartbeat_module {
  std::vector<std::chrono::nanoseconds> delays;

  void beat(wall_clock::time_point sent) { delays.push_back(wall_clock::now() - sent); }
};

struct query_module {
  std::size_t answered = 0;

  void query(std::chrono::nanoseconds length) {
    const auto end = wall_clock::now() + length;
    while (wall_clock::now() < end) {
    }
    ++answered;
  }
};

/// The 99th percentile, in microseconds, of the delay of heartbeats sent each millisecond while long queries run.
double heartbeat_delay(effort amount, bool shared) {
  using layout = heddle::lanes<heddle::lane<"queries", query_module>>;
  constexpr auto query_length = 500ms;
  heddle::loop io{"io"};
  layout threads{io, {.shared = shared}};
  auto nodes = threads.make<heartbeat_module>();
  auto tables = threads.make<query_module>();

  const std::size_t beats = amount.count(query_length / 1ms);
  std::size_t queries = 0;
  auto due = wall_clock::now();
  for (std::size_t i = 0; i < beats; ++i) {
    if (i % (query_length / 1ms) == 0) {
      tables.post(&query_module::query, query_length);
      ++queries;
    }
    nodes.post(&heartbeat_module::beat, wall_clock::now());
    std::this_thread::sleep_until(due += 1ms);
  }

  auto delays = heddle::block_on(io, nodes.call([](heartbeat_module& module) { return module.delays; }));
  const auto answered = heddle::block_on(io, tables.call([](query_module& module) { return module.answered; }));
  expect(delays.size() == beats && answered == queries, "every heartbeat and every query is handled");
  return p99_microseconds(std::move(delays));
}

}  // namespace

double post_local(effort amount) { return workload::post_local<event_loop>(amount); }
double post_remote(effort amount) { return workload::post_remote<event_loop>(amount); }
double round_trip(effort amount) { return workload::round_trip<event_loop>(amount); }
double light_load(effort amount) { return workload::light_load<event_loop>(amount); }
double timers(effort amount) { return workload::timers<event_loop>(amount); }
double spawn(effort amount) { return workload::spawn<event_loop>(amount); }
double yield(effort amount) { return workload::yield<event_loop>(amount); }
double parked(effort amount) { return workload::parked<event_loop>(amount); }
double isolation_on_lanes(effort amount) { return heartbeat_delay(amount, false); }
double isolation_on_one_loop(effort amount) { return heartbeat_delay(amount, true); }

}  // namespace bench::heddle_side
