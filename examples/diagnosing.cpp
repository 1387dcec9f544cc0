// Faults, and what Heddle shows of each. Two of them cannot be recovered from, so they run only when named:
// `thread-lock`, which hangs a loop, and `dangling`, which is for a build with AddressSanitizer.
#include <chrono>
#include <mutex>
#include <print>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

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

// snippet: thread_lock
std::mutex cache_lock;

task<> refresh() {
  const std::lock_guard guard{cache_lock};  // NOLINT(misc-coroutine-hostile-raii)
  co_await heddle::sleep_for(10ms);
}
// end snippet

// snippet: task_lock
task<> refresh_properly(heddle::mutex& lock) {
  const auto guard = co_await lock.lock();
  co_await heddle::sleep_for(10ms);
}
// end snippet

// snippet: dangling
heddle::join_handle<> greet(heddle::loop& io, int guest) {
  const std::string name = "guest " + std::to_string(guest);
  return heddle::spawn(io, [&name]() -> task<> {
    co_await heddle::sleep_for(10ms);
    std::println("hello, {}", name);
  });
}
// end snippet

// snippet: owning
heddle::join_handle<> greet_properly(heddle::loop& io, std::string name) {
  return heddle::spawn(io, [name = std::move(name)]() -> task<> {
    co_await heddle::sleep_for(10ms);
    std::println("hello, {}", name);
  });
}
// end snippet

// snippet: invisible
task<> await_reply(heddle::receiver<int> replies) { co_await replies.recv(); }

void send_mail() { throw std::runtime_error{"no route to the mail server"}; }

void start_and_forget(heddle::loop& io, const heddle::receiver<int>& replies) {
  for (int i = 0; i < 1000; ++i) heddle::spawn(io, await_reply(replies), {.name = "rpc.wait"});
  heddle::spawn(io, send_mail, {.name = "mail.send"});
}
// end snippet

// snippet: deadlock
task<> transfer(heddle::mutex& from, heddle::mutex& to) {
  const auto debit = co_await from.lock();
  co_await heddle::sleep_for(10ms);
  const auto credit = co_await to.lock();
}
// end snippet

namespace {

void wait_for_a_stall_report() {
  for (int i = 0; i < 100 && heddle::recent_stalls().empty(); ++i) std::this_thread::sleep_for(20ms);
}

void show_blocked_loop(heddle::loop& io) {
  // snippet: on_stall
  const heddle::subscription watching =
      heddle::on_stall([](const heddle::stall& stall) { std::print("{}", heddle::to_string(stall)); });
  // end snippet
  auto slow = heddle::spawn(io, reload(), {.name = "settings.reload"});
  heddle::block_on(io, [] {}, {.name = "heartbeat"});
  slow.get();
  wait_for_a_stall_report();
  std::println("{}", heddle::to_table(io.stats()));
  heddle::block_on(io, reload_properly());
}

void show_thread_lock(heddle::loop& io) {
  heddle::spawn(io, heddle::when_all(refresh(), refresh()), {.name = "cache.refresh"});
  wait_for_a_stall_report();
  for (const std::string& name : io.stop_for(100ms)) std::println("did not end: {}", name);
}

void show_invisible_tasks(heddle::loop& io) {
  const auto ends = heddle::channel<int>(1, "replies");
  start_and_forget(io, ends.rx);
  heddle::block_on(io, [] {});
  std::println("{}", heddle::dump_tasks());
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
    std::println("{}", dump);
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
  std::println("{}\nThe trace has {} bytes.", heddle::to_table(orders.stats()), json.size());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view fault = argc > 1 ? argv[1] : "";
  heddle::loop io{"io"};
  if (fault == "thread-lock") {
    show_thread_lock(io);
  } else if (fault == "dangling") {
    greet(io, 1).get();
  } else if (fault.empty()) {
    show_blocked_loop(io);
    show_deadlock(io);
    show_slow_stage(io);
    heddle::mutex lock;
    heddle::block_on(io, heddle::when_all(refresh_properly(lock), refresh_properly(lock)));
    greet_properly(io, "world").get();
    show_invisible_tasks(io);
  } else {
    std::println(stderr, "The argument is thread-lock or dangling.");
    return 2;
  }
}
