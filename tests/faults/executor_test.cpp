#include "faults/sweep.hpp"

namespace heddle::fault_tests {
namespace {

using namespace heddle::testing;

task<> sign_off(witness& seen) {
  seen.deliver();
  co_await yield();
}

task<> wait_for_the_stop(witness& seen) {
  task<> guarded = finally(sleep_for(forever), sign_off(seen));
  seen.promise();
  co_await guarded;
}

/// Leaves handlers, a timer and tasks for the stop to deal with.
void give_work(const executor& where, witness& seen) {
  if (where.post([&] { seen.deliver(); })) seen.promise();
  where.post_after(forever, [&] { seen.require(false, "a timer fired early"); });
  const join_handle<> waiting = spawn(where, wait_for_the_stop(seen));
  const auto [first, second] = block_on(where, when_all(ready(1), after(1us, 2)));
  seen.require(first == 1 && second == 2, "a result is wrong");
}

// Before anything else has used Heddle: GoogleTest runs suites of such names first.
TEST(shortages_DeathTest, in_the_first_use_of_the_library_leave_it_usable) {
  sweep_new_processes([](witness& seen) {
    const loop io{"victim"};
    const signal_set signals{SIGUSR1};
    const mutex named{label{std::string_view{"named at run time"}}};
    seen.require(block_on(io, blocking([] { return 1; })) == 1, "a result is wrong");
  });
}

TEST(shortages, as_a_loop_starts_and_stops_lose_nothing) {
  sweep([](witness& seen) {
    const loop io{"victim", {.max_queued = 8, .lag_probe = 1h}};
    give_work(io, seen);
  });
}

TEST(shortages, as_a_loop_pool_starts_and_stops_lose_nothing) {
  sweep([](witness& seen) {
    loop_pool shards{"victim", 2};
    if (shards[1].post([&] { seen.deliver(); })) seen.promise();
    seen.require(shards.stop_for(1min).empty(), "the stop did not end");
  });
}

TEST(shortages, as_a_pool_starts_resizes_and_stops_lose_nothing) {
  sweep([](witness& seen) {
    pool cpu{"victim", {.threads = 2}};
    give_work(cpu, seen);
    cpu.resize(1);
    cpu.resize(3);
    block_on(cpu, [&] { parallel_for(0, 4, [](int) {}); });
  });
}

TEST(shortages, as_a_blocking_pool_starts_resizes_and_stops_lose_nothing) {
  sweep([](witness& seen) {
    blocking_pool disk{"victim", {.max_threads = 1}};
    give_work(disk, seen);
    disk.resize(2);
  });
}

TEST(shortages, as_an_over_aligned_callable_is_copied_leak_nothing) {
  struct alignas(128) wide {
    void operator()() const {}
    std::vector<int> ballast = std::vector<int>(7);
  };
  const loop io{"io"};
  sweep([&](witness& /*seen*/) {
    const wide callable;
    block_on(io, callable);
    io.post_after(1h, callable).cancel();
  });
}

class module_that_signs_off {
 public:
  explicit module_that_signs_off(witness& seen) : seen_{seen} { seen_.promise(); }
  module_that_signs_off(const module_that_signs_off&) = delete;
  ~module_that_signs_off() { seen_.deliver(); }

  [[nodiscard]] std::size_t measure() const { return ballast_.size(); }
  task<> before_destroy() { co_await yield(); }

 private:
  witness& seen_;
  std::vector<int> ballast_ = std::vector<int>(7);
};

TEST(shortages, as_lanes_and_modules_start_and_stop_lose_nothing) {
  sweep([](witness& seen) {
    loop io{"victim"};
    lanes<lane<"victim-lane", module_that_signs_off>> threads{io};
    const auto made = threads.make<module_that_signs_off>(std::ref(seen));
    const periodic sweeper = io.every(1h, "sweep", [] {}, {.first_after = 0s});
    seen.require(block_on(io, made.call(&module_that_signs_off::measure)) == 7, "a result is wrong");
  });
}

task<> pass_one_item(witness& seen) {
  auto ends = channel<int>(1);
  mutex lock;
  const auto send = [&]() -> task<> {
    const auto held = co_await lock.lock();
    co_await yield();
    if (co_await ends.tx.send(1)) seen.promise();
  };
  const auto receive = [&]() -> task<> {
    if (co_await with_timeout(1min, ends.rx.recv())) seen.deliver();
  };
  const auto ended = co_await as_result(when_all(send, send, receive));
  while (ends.rx.try_recv()) seen.deliver();
  static_cast<void>(ended.value());
}

TEST(shortages, as_a_stop_cuts_a_scope_short_lose_nothing) {
  sweep([](witness& seen) {
    const loop io{"victim"};
    loop other{"victim-other"};
    block_on(io, pass_one_item(seen));
    const auto stop_under_a_child = [&](scope& children) -> task<> {
      children.spawn(other, wait_for_the_stop(seen));
      co_await on(other, [] {});
      other.request_stop();
    };
    try {
      block_on(io, with_scope(stop_under_a_child));
      seen.require(false, "a scope hid that its child was cut short");
    } catch (const task_cancelled&) {
    }
  });
}

}  // namespace
}  // namespace heddle::fault_tests
