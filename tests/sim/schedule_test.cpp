#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "core/ticker.hpp"
#include "sim/sim_support.hpp"

namespace heddle::testing {
namespace {

/// Uses every kind of executor and of wait, and gives what happened and exactly when.
std::string story() {
  std::string told;
  const auto note = [&told](std::string_view what) {
    told += fmt::format("{} {} {}\n", what, this_task::id(), clock::now().time_since_epoch().count());
  };
  mutex lock;
  auto [sender, receiver] = channel<int>(2);
  loop_pool shards{"net", 2};
  pool cpu{"cpu"};
  const periodic beat = shards[0].every(200us, "beat", [&] { note("beat"); }, {.jitter = 100us});
  tcp_listener listener = tcp_listener::bind("localhost:0");
  const socket_address address = listener.local_address();
  auto server = spawn(shards[1], serve(shards, std::move(listener), echo));

  const auto produce = [&](int number) -> task<> {
    tcp_stream stream = co_await tcp_stream::connect(address);
    co_await stream.write_all("a line\n");
    buffered_reader lines{stream};
    note((co_await lines.read_line()).value());
    const auto guard = co_await lock.lock();
    co_await blocking([&] { note("blocking"); });
    parallel_for(0, 3, [&](int) { sim::work(20us); });
    co_await sleep_for(50us);
    EXPECT_TRUE(co_await sender.send(int{number}));
  };
  auto producers = spawn(cpu, [&]() -> task<> { co_await when_all(produce(1), produce(2), produce(3)); });
  for (int i = 0; i < 3; ++i) note(std::to_string(receiver.blocking_recv().value()));
  producers.get();
  server.cancel();
  EXPECT_THROW(server.get(), task_cancelled);
  return told + to_table(snapshot());
}

TEST(sim_order, follows_from_the_seed) {
  std::set<std::string> stories;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const std::string first = sim::run(seed, story);
    EXPECT_EQ(sim::run(seed, story), first);
    stories.insert(first);
  }
  EXPECT_EQ(stories.size(), 20);
}

TEST(sim_order, is_unmoved_by_busy_real_executors_and_other_simulations) {
  const std::string alone = sim::run(7, story);
  std::atomic<bool> is_over{false};
  loop real{"real"};
  const auto flood = spawn(real, [&]() -> task<> {
    while (!is_over) {
      detail::ticker::demand{}.note(0, 1'000'000);  // In a slow build, the flood alone is too thin to start the ticker.
      co_await yield();
    }
  });
  ASSERT_TRUE(eventually([] { return detail::ticker::promises_next(detail::ticker::now()); }));
  auto beside = std::async(std::launch::async, [] { return sim::run(7, story); });
  for (int i = 0; i < 20; ++i) EXPECT_EQ(sim::run(7, story), alone);
  EXPECT_EQ(beside.get(), alone);
  is_over = true;
}

TEST(sim_order, is_the_same_in_a_new_process) {
  start_death_tests_afresh();
  constexpr const char* variable = "HEDDLE_TEST_STORY";
  const char* const inherited = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  if (inherited == nullptr) sim::run(4, story);         // Only this process has a past.
  const std::string own = sim::run(3, story);
  const bool is_same = inherited != nullptr && own == inherited;
  const scoped_variable passed_on{variable, own};
  EXPECT_EXIT(std::_Exit(is_same ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

TEST(sim_order, covers_every_interleaving_of_two_loops_and_keeps_the_order_of_each) {
  std::set<std::string> orders;
  sim::explore(150, [&] {
    std::string order;
    {
      loop first{"first"};
      loop second{"second"};
      for (const char letter : {'a', 'b'}) first.post([&order, letter] { order += letter; });
      for (const char letter : {'x', 'y'}) second.post([&order, letter] { order += letter; });
    }
    orders.insert(order);
  });
  EXPECT_THAT(orders, ElementsAre("abxy", "axby", "axyb", "xaby", "xayb", "xyab"));
}

TEST(sim_order, switches_at_an_await_that_is_ready) {
  std::set<int> totals;
  sim::explore(100, [&] {
    int total = 0;
    const auto add_one = [&]() -> task<> { total = co_await ready(total + 1); };
    block_on(pool{"cpu"}, [&]() -> task<> { co_await when_all(add_one(), add_one()); });
    totals.insert(total);
  });
  EXPECT_THAT(totals, ElementsAre(1, 2));
}

TEST(sim_order, lets_workers_steal_forks_that_never_yield) {
  std::set<std::string> joins;
  std::set<std::string> ranges;
  std::set<std::string> arms;
  sim::explore(100, [&] {
    const pool cpu{"cpu"};
    std::string order;
    block_on(cpu, [&] { join([&] { order += 'a'; }, [&] { order += 'b'; }); });
    joins.insert(std::exchange(order, {}));
    block_on(cpu, [&] { parallel_for(0, 2, [&](int index) { order += std::to_string(index); }); });
    ranges.insert(std::exchange(order, {}));
    const auto add = [&](char letter) -> task<> {
      order += letter;
      co_return;
    };
    block_on(cpu, [&]() -> task<> { co_await when_all(add('a'), add('b')); });
    arms.insert(order);
  });
  EXPECT_THAT(joins, ElementsAre("ab", "ba"));
  EXPECT_THAT(ranges, ElementsAre("01", "10"));
  EXPECT_THAT(arms, ElementsAre("ab", "ba"));
}

TEST(sim_time, passes_while_a_future_is_awaited) {
  sim::explore(10, [] {
    std::promise<int> promise;
    std::future<int> future = promise.get_future();
    const loop io{"io"};
    const auto take = [&]() -> task<int> { co_return co_await future; };
    const auto began = clock::now();
    io.post_after(1s, [&] { promise.set_value(7); });
    EXPECT_THROW(block_on(io, with_timeout(100ms, take())), timed_out);
    EXPECT_EQ(block_on(io, take()), 7);
    EXPECT_LT(clock::now() - began, 1020ms);
  });
}

TEST(sim_order, switches_after_a_post_only_if_asked) {
  const auto count_early_runs = [](bool is_asked) {
    int early = 0;
    const auto post_then_prepare = [&] {
      bool is_prepared = false;
      loop io{"io"};
      io.post([&] { early += is_prepared ? 0 : 1; });
      is_prepared = true;
    };
    sim::explore(50, post_then_prepare, {.switch_after_posts = is_asked});
    return early;
  };
  EXPECT_EQ(count_early_runs(false), 0);
  EXPECT_GT(count_early_runs(true), 0);
  sim::explore(30, [] { story(); }, {.switch_after_posts = true});
}

TEST(sim_threads, all_run_on_the_callers_and_keep_their_own_state) {
  const pid_t caller = ::gettid();
  sim::explore(10, [&] {
    const auto hold_state = [&](const executor& where, int number) {
      EXPECT_EQ(::gettid(), caller);
      const auto* const lock_user = detail::this_lock_user;
      try {
        throw test_error{std::to_string(number)};
      } catch (...) {
        errno = number;
        sim::work(1ms);
        EXPECT_EQ(errno, number);
        EXPECT_EQ(message_of(std::current_exception()), std::to_string(number));
      }
      EXPECT_TRUE(where.is_current());
      EXPECT_EQ(detail::this_lock_user, lock_user);
    };
    loop io{"io"};
    pool cpu{"cpu", {.pin = pin::to_cores()}};
    blocking_pool disk{"disk"};
    sim::work(1ms);
    EXPECT_EQ(detail::this_lock_user, nullptr);
    int number = 0;
    for (const executor& where : std::vector<executor>{io, cpu, disk}) {
      where.post([&hold_state, where, own = ++number] { hold_state(where, own); });
    }
  });
}

TEST(sim_threads, plain_ones_block_join_and_stop_executors_side_by_side) {
  sim::explore(30, [] {
    pool cpu{"cpu"};
    auto [sender, receiver] = channel<int>(1);
    sim::thread producer{[&cpu, own = std::move(sender)]() mutable {
      for (int i = 1; i <= 3; ++i) EXPECT_TRUE(own.blocking_send(block_on(cpu, after(1s, i))));
    }};
    int sum = 0;
    while (const auto number = receiver.blocking_recv()) sum += *number;
    EXPECT_EQ(sum, 6);
    producer.join();
    cpu.resize(1);
    const sim::thread stopper{[&] { cpu.stop(); }};
    cpu.resize(3);
    cpu.stop();
  });
}

TEST(sim_time, jumps_through_an_hour_of_heartbeats) {
  sim::run(1, [] {
    const auto began = clock::now();
    int beats = 0;
    loop io{"io"};
    const periodic beat = io.every(1s, "beat", [&] { ++beats; });
    block_on(io, after(1h + 500ms, 0));
    EXPECT_EQ(beats, 3600);
    EXPECT_GE(clock::now() - began, 1h + 500ms);
    EXPECT_LT(clock::now() - began, 1h + 510ms);
  });
}

TEST(sim_time, work_delays_only_its_own_loop_and_is_charged_to_its_handler) {
  sim::explore(10, [] {
    loop slow{"slow"};
    loop quick{"quick"};
    const auto began = clock::now();
    slow.post("scan", [] { sim::work(10s); });
    block_on(quick, after(1s, 0));
    EXPECT_LT(clock::now() - began, 1010ms);
    EXPECT_GT(slow.stats().lag, 900ms);
    flush(slow);
    EXPECT_GE(clock::now() - began, 10s);
    EXPECT_GE(slow.stats().handler("scan").run.max, 10s);
  });
}

TEST(sim_time, passes_for_code_that_only_watches_the_clock_or_yields) {
  sim::run(1, [] {
    const auto began = clock::now();
    loop io{"io"};
    block_on(io, [] { compute_for(1ms); });
    bool has_fired = false;
    io.post_after(1ms, [&] { has_fired = true; });
    block_on(io, [&]() -> task<> {
      while (!has_fired) co_await yield();
    });
    EXPECT_GE(clock::now() - began, 2ms);
  });
}

TEST(sim_run, has_its_own_executors_and_machine) {
  const loop real{"real"};
  const auto look_around = [] {
    const pool cpu{"cpu"};
    EXPECT_EQ(cpu.size(), 7);
    EXPECT_THAT(executors(), ElementsAre(executor{cpu}));
    return sim::seed();
  };
  EXPECT_EQ(sim::run(5, look_around, {.cpus = 7}), 5);
  EXPECT_FALSE(sim::is_active());
}

TEST(sim_run, stops_what_is_left_and_leaves_its_handles_safe) {
  std::atomic<int> unwound{0};
  std::optional<pool> left;
  tcp_listener listener;
  sim::run(1, [&] {
    spawn(left.emplace("left"), hang(unwound));
    listener = tcp_listener::bind(":80");
    sim::work(1s);
  });
  EXPECT_EQ(unwound, 1);
  EXPECT_FALSE(left->post([] {}));
  EXPECT_FALSE(left->post_after(1s, [] {}).cancel());
  EXPECT_THAT([&] { block_on(loop{"real"}, listener.accept()); }, throws_with<std::logic_error>("is simulated"));
}

TEST(sim_run, ends_although_a_job_never_does) {
  const auto unfinished = sim::run(1, [] {
    blocking_pool disk{"disk"};
    disk.post("hung", [] { sim::work(forever); });
    return disk.stop_for(1min);
  });
  EXPECT_THAT(unfinished, ElementsAre("hung"));
}

}  // namespace
}  // namespace heddle::testing
