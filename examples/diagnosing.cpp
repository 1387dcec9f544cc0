// Three faults, and what Heddle shows of each: a blocked loop, a deadlock and a slow pipeline stage.
#include <chrono>
#include <ranges>
#include <string>
#include <thread>

#include <fmt/format.h>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;
using heddle::task;

// snippet: blocked
void read_settings() { std::this_thread::sleep_for(400ms); }  // Stands for a slow disk or a synchronous client.

task<> reload() {
  read_settings();
  co_return;
}
// end snippet

// snippet: unblocked
task<> reload_properly() { co_await heddle::blocking(read_settings); }
// end snippet

// snippet: deadlock
task<> transfer(heddle::mutex& from, heddle::mutex& to) {
  const auto debit = co_await from.lock();
  co_await heddle::sleep_for(10ms);
  const auto credit = co_await to.lock();
}
// end snippet

namespace {

void show_blocked_loop(heddle::loop& io) {
  // snippet: on_stall
  const heddle::subscription watching =
      heddle::on_stall([](const heddle::stall& stall) { fmt::print("{}", heddle::to_string(stall)); });
  // end snippet
  auto slow = heddle::spawn(io, reload(), {.name = "settings.reload"});
  heddle::block_on(io, [] {}, {.name = "heartbeat"});
  slow.get();
  for (int i = 0; i < 100 && heddle::recent_stalls().empty(); ++i) std::this_thread::sleep_for(20ms);
  // snippet: table
  fmt::print("{}\n", heddle::to_table(io.stats()));
  // end snippet
  heddle::block_on(io, reload_properly());
}

void show_deadlock(heddle::loop& io) {
  heddle::mutex alice{"alice"};
  heddle::mutex bob{"bob"};
  const auto both = [&](heddle::scope& payments) -> task<> {
    payments.spawn(transfer(alice, bob), {.name = "pay.bob"});
    payments.spawn(transfer(bob, alice), {.name = "pay.alice"});
    co_await heddle::sleep_for(200ms);
    // snippet: dump
    const std::string dump = co_await heddle::blocking([] { return heddle::dump_tasks(); });
    // end snippet
    fmt::print("{}\n", dump);
    payments.cancel();
  };
  heddle::block_on(io, heddle::with_scope(both), {.name = "payments"});
}

task<int> look_up(int id) {
  co_await heddle::sleep_for(2ms);
  co_return id;
}

void show_slow_stage(heddle::loop& io) {
  // snippet: pipeline
  const heddle::pipeline orders = heddle::pipeline::from(std::views::iota(0, 300))
                                      .map("parse", [](int id) { return id; })
                                      .map("look-up", look_up)
                                      .for_each("store", [](int /*id*/) {});
  // end snippet
  // snippet: trace
  heddle::start_trace();
  heddle::block_on(io, orders.run());
  heddle::stop_trace();
  const std::string json = heddle::export_trace();
  // end snippet
  fmt::print("{}\nThe trace has {} bytes.\n", heddle::to_table(orders.stats()), json.size());
}

}  // namespace

int main() {
  heddle::loop io{"io"};
  show_blocked_loop(io);
  show_deadlock(io);
  show_slow_stage(io);
}
