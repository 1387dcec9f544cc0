#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <latch>
#include <numeric>
#include <random>

#include "support/setting.hpp"
#include "support/support.hpp"
#include "support/thread_starvation.hpp"

namespace heddle::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct pools : ::testing::Test {
  error_log errors;
  pool cpu{"cpu", {.threads = 2}};
};

task<int> fib_of_tasks(int n) {
  if (n < 2) co_return n;
  const auto [left, right] = co_await when_all(fib_of_tasks(n - 1), fib_of_tasks(n - 2));
  co_return left + right;
}

int fib_of_joins(int n) {
  if (n < 2) return n;
  const auto [left, right] = join([n] { return fib_of_joins(n - 1); }, [n] { return fib_of_joins(n - 2); });
  return left + right;
}

TEST_F(pools, the_size_follows_the_cpus_and_bad_sizes_are_named) {
  EXPECT_EQ(pool{"default"}.size(), available_cpus());
  EXPECT_THAT([] { pool("none", {.threads = 0}); }, throws_with<std::invalid_argument>("\"none\" needs 1 to"));
  EXPECT_THROW(cpu.resize(pool::max_threads + 1), std::invalid_argument);
  EXPECT_THROW((owned<int>{cpu}), std::invalid_argument);
}

TEST_F(pools, forks_give_the_right_answer_at_every_size) {
  for (const std::size_t threads : {1, 2, 5, 256}) {
    cpu.resize(threads);
    EXPECT_EQ(block_on(cpu, fib_of_tasks(20)), 6765);
    EXPECT_EQ(block_on(cpu, [] { return fib_of_joins(22); }), 17711);
  }
}

TEST_F(pools, children_run_elsewhere_while_their_parent_computes) {
  // Each side ends only once the other has begun, and neither awaits.
  const auto meet = [](std::latch& both) { return [&both] { both.arrive_and_wait(); }; };
  for (int round = 0; round < 200; ++round) {
    std::latch spawned{2};
    std::latch forked{2};
    std::latch joined{2};
    std::latch looped{2};
    std::latch scoped{2};
    block_on(cpu, [&]() -> task<> {
      auto child = spawn(cpu, meet(spawned));
      spawned.arrive_and_wait();
      co_await child;
      compute_for(round * 1us);
      co_await when_all(meet(forked), meet(forked));
      compute_for(round * 1us);
      join(meet(joined), meet(joined));
      parallel_for(0, 2, [&](int) { looped.arrive_and_wait(); });
      co_await with_scope([&](scope& children) {
        children.spawn(meet(scoped));
        scoped.arrive_and_wait();
      });
    });
  }
  EXPECT_GT(cpu.stats().steals, 0);
}

TEST_F(pools, a_large_one_spreads_its_timers_and_sockets_over_service_loops) {
  pool large{"large", {.threads = 17}};
  const auto exchange = []() -> task<> {
    auto [near, far] = unix_stream::pair();
    std::array<char, 1> byte{};
    EXPECT_FALSE(co_await as_result(with_timeout(1ms, near.read_some(byte))));
    co_await far.write_all("x");
    EXPECT_EQ(co_await with_timeout(forever, near.read_some(byte)), 1U);
  };
  std::atomic<int> dropped = 0;
  std::vector<join_handle<>> tasks(100);
  for (auto& each : tasks) each = spawn(large, exchange);
  for (int i = 0; i < 5000; ++i) large.post_after(forever, "never", [note = on_exit{dropped}] {});
  for (auto& each : tasks) each.get();
  large.stop();
  EXPECT_EQ(dropped, 5000);
  EXPECT_THAT(snapshot(), ::testing::Contains(::testing::Field(&executor_stats::name, "heddle-io-2")));
}

TEST_F(pools, a_blocked_worker_stops_no_timer_and_the_others_sleep) {
  cpu.resize(4);
  const blocker stuck{cpu};
  EXPECT_EQ(block_on(cpu, after(1ms, 1)), 1);
  EXPECT_TRUE(eventually([&] {
    const auto before = cpu.stats().cpu_time;
    std::this_thread::sleep_for(30ms);
    return cpu.stats().cpu_time == before;
  }));
}

TEST_F(pools, work_behind_a_stuck_worker_runs_though_the_others_are_never_idle) {
  std::atomic<bool> is_rescued = false;
  std::latch both{2};
  auto busy = spawn(cpu, [&]() -> task<> {
    both.arrive_and_wait();
    while (!is_rescued) co_await yield();
  });
  EXPECT_TRUE(block_on(cpu, [&] {
    both.arrive_and_wait();
    cpu.post([&] { is_rescued = true; });
    return eventually([&] { return is_rescued.load(); });
  }));
  busy.get();
}

TEST_F(pools, two_tasks_that_wake_each_other_starve_no_third) {
  const pool one{"one", {.threads = 1}};
  std::array<event, 2> turns;
  bool is_over = false;
  const auto player = [&](std::size_t side) -> task<> {
    while (!is_over) {
      turns[1 - side].set();
      co_await turns[side].wait();
      turns[side].reset();
    }
    turns[1 - side].set();
  };
  auto players = spawn(one, when_all(player(0), player(1)));
  block_on(one, [&]() -> task<> {
    co_await sleep_for(1ms);
    is_over = true;
  });
  players.get();
}

TEST_F(pools, arms_that_are_always_ready_starve_no_sibling) {
  const pool one{"one", {.threads = 1}};
  bool is_over = false;
  std::vector<task<>> arms;
  const auto spin = [&]() -> task<> {
    while (!is_over) co_await when_all(ready(1), ready(2));
  };
  const auto finish = [&]() -> task<> {
    is_over = true;
    co_return;
  };
  for (int i = 0; i < 20; ++i) arms.push_back(spin());
  arms.push_back(finish());
  block_on(one, when_all(std::move(arms)));
  EXPECT_TRUE(is_over);
}

TEST_F(pools, checkpoint_gives_way_and_hears_cancellation) {
  const pool one{"one", {.threads = 1}};
  auto computing = spawn(one, []() -> task<> {
    while (true) co_await checkpoint();
  });
  EXPECT_EQ(block_on(one, after(1ms, 2), {.priority = priority::low}), 2);
  computing.cancel();
  EXPECT_THROW(computing.get(), task_cancelled);
}

TEST_F(pools, a_timeout_ends_a_huge_recursion) {
  EXPECT_THROW(block_on(cpu, with_timeout(2ms, fib_of_tasks(60))), timed_out);
  EXPECT_THAT(errors.entries(), IsEmpty());
}

struct census {
  task<> descend(int depth) {
    const int now = ++live;
    for (int most = peak; now > most && !peak.compare_exchange_weak(most, now);) {
    }
    if (depth != 0) co_await when_all(descend(depth - 1), descend(depth - 1));
    --live;
  }
  std::atomic<int> live = 0;
  std::atomic<int> peak = 0;
};

TEST_F(pools, memory_follows_the_depth_of_a_recursion) {
  census tasks;
  block_on(cpu, tasks.descend(17));
  EXPECT_LT(tasks.peak, 2000);  // Of 262,143.
}

TEST_F(pools, a_task_reads_the_thread_locals_of_the_thread_that_it_is_on) {
  static thread_local pid_t own_id = 0;
  std::atomic<int> moves = 0;
  const auto wander = [&]() -> task<> {
    while (moves < 50) {
      const pid_t before = own_id = ::gettid();
      errno = 0;
      co_await sleep_for(10us);
      EXPECT_TRUE(own_id == 0 || own_id == ::gettid());
      ::close(-1);
      EXPECT_EQ(errno, EBADF);
      moves += before == ::gettid() ? 0 : 1;
    }
  };
  block_on(cpu, when_all(wander, wander, wander, wander));
}

TEST_F(pools, no_wake_up_is_lost_whatever_the_gap) {
  std::minstd_rand random{2};
  const auto rounds = static_cast<int>(setting("HEDDLE_WAKE_ROUNDS", 10'000));
  for (int round = 0; round < rounds; ++round) {
    ASSERT_EQ(block_on(cpu, [round] { return round; }), round);
    compute_for(random() % (round % 16 == 0 ? 120'000 : 3000) * 1ns);
  }
}

TEST_F(pools, higher_priority_runs_first_and_lower_keeps_its_share) {
  const pool one{"one", {.threads = 1}};
  std::string order;
  blocker stuck{one};
  auto low = spawn(one, [&] { order += 'l'; }, {.priority = priority::low});
  one.post([&] { order += 'n'; });
  one.post([&] { order += 'h'; }, priority::high);
  stuck.release();
  low.get();
  EXPECT_EQ(order, "hnl");

  int high_runs = 0;
  block_on(one,
           [&]() -> task<> {
             auto background = spawn(one, [] {}, {.priority = priority::low});
             for (; !background.is_done(); ++high_runs) co_await yield();
           },
           {.priority = priority::high});
  EXPECT_LE(high_runs, 65);
}

TEST_F(pools, children_inherit_priority) {
  const loop io{"io"};
  const auto family = [&]() -> task<std::vector<priority>> {
    const auto [arm, timed, hop] =
        co_await when_all(current_priority, with_timeout(1h, current_priority), on(io, current_priority));
    const priority scoped = co_await with_scope([](scope&) { return current_priority(); });
    co_return std::vector{arm, timed, hop, scoped, co_await spawn(cpu, current_priority), current_priority()};
  };
  EXPECT_THAT(block_on(cpu, family, {.priority = priority::low}), ::testing::Each(priority::low));
}

TEST_F(pools, on_moves_data_there_and_back_without_a_copy) {
  const loop io{"io"};
  std::vector<int> data(1000, 1);
  const int* const address = data.data();
  const auto round_trip = [&]() -> task<bool> {
    const auto back = co_await on(cpu, [moved = std::move(data)]() mutable { return std::move(moved); });
    co_return io.is_current() && back.data() == address;
  };
  EXPECT_TRUE(block_on(io, round_trip));
}

TEST_F(pools, a_task_that_io_wakes_and_that_then_blocks_stops_no_timer_or_socket) {
  auto first = unix_stream::pair();
  auto second = unix_stream::pair();
  std::latch is_blocking{1};
  std::latch others_went_on{1};
  const auto read_a_byte = [](unix_stream& stream) -> task<> {
    std::array<char, 1> byte{};
    EXPECT_EQ(co_await stream.read_some(byte), 1);
  };
  auto stuck = spawn(cpu, [&]() -> task<> {
    co_await read_a_byte(first.first);
    is_blocking.count_down();
    others_went_on.wait();
  });
  auto bystander = spawn(cpu, [&]() -> task<> {
    co_await read_a_byte(second.first);
    co_await sleep_for(1ms);
    others_went_on.count_down();
  });
  block_on(cpu, after(1ms, 0));  // Time for both reads to begin to wait.
  const loop writer{"writer"};
  block_on(writer, first.second.write_all("x"));
  is_blocking.wait();
  block_on(writer, second.second.write_all("x"));
  bystander.get();
  stuck.get();
}

TEST_F(pools, a_frame_may_be_resumed_elsewhere_before_the_awaiter_that_published_it_returns) {
  struct resume_at_once : std::suspend_always {
    void await_suspend(std::coroutine_handle<> frame) {
      std::jthread{[frame] { frame.resume(); }};
    }
  };
  const auto publish = [](std::string text) -> task<std::string> {
    co_await resume_at_once{};
    co_return text;
  };
  const std::string text(100, 'x');
  for (int round = 0; round < 200; ++round) {
    const auto [first, second] = block_on(cpu, when_all(publish(text), publish(text)));
    ASSERT_TRUE(first == text && second == text);
  }
}

TEST_F(pools, tasks_can_use_sockets) {
  tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
  const auto serve_one = [&]() -> task<> {
    tcp_stream peer = co_await listener.accept();
    co_await peer.write_all("hi");
  };
  const auto ask = [&]() -> task<std::size_t> {
    tcp_stream server = co_await tcp_stream::connect("127.0.0.1:" + std::to_string(listener.port()));
    std::array<char, 8> buffer{};
    const std::size_t size = co_await server.read_some(buffer);
    co_return cpu.is_current() ? size : 0;
  };
  EXPECT_EQ(std::get<1>(block_on(cpu, when_all(serve_one, ask))), 2);
}

TEST_F(pools, resizing_and_changing_the_limit_under_load_lose_nothing) {
  const loop io{"io"};
  std::atomic<int> runs = 0;
  const std::jthread tuner{[&](const std::stop_token& stop) {
    for (std::size_t step = 0; !stop.stop_requested(); ++step) {
      cpu.resize(1 + (step * 7 % 6));
      cpu.set_max_queued(step % 3);
      std::this_thread::sleep_for(200us);
    }
  }};
  for (int round = 0; round < 60; ++round) {
    for (int i = 0; i < 100; ++i) cpu.post([&] { ++runs; });
    const auto [tasks, joins, slept] = block_on(
        io, when_all(on(cpu, fib_of_tasks(15)), on(cpu, [] { return fib_of_joins(15); }), on(cpu, after(50us, 610))));
    ASSERT_THAT((std::array{tasks, joins, slept}), ::testing::Each(610));
  }
  cpu.stop();
  EXPECT_EQ(runs, 6000);
}

TEST_F(pools, shrinking_ends_threads_and_failed_growth_keeps_the_rest) {
  cpu.resize(8);
  cpu.resize(1);
  EXPECT_TRUE(eventually([&] { return cpu.stats().threads == 1; }));
  const thread_starvation no_threads;
  EXPECT_THROW(cpu.resize(3), std::system_error);
  EXPECT_THROW(pool{"late"}, std::system_error);
  EXPECT_EQ(cpu.size(), 1);
  EXPECT_EQ(block_on(cpu, fib_of_tasks(10)), 55);
}

TEST_F(pools, work_that_races_with_stop_runs_once_or_is_refused) {
  for (int round = 0; round < 100; ++round) {
    pool racing{"racing", {.threads = 3}};
    std::atomic<int> ran = 0;
    std::atomic<int> unwound = 0;
    int accepted = 0;
    spawn(racing, hang(unwound));
    std::jthread poster{[&] {
      while (accepted < 20'000 && racing.post([&] { ++ran; })) ++accepted;
    }};
    compute_for(round * 5us);
    racing.stop();
    poster.join();
    ASSERT_EQ(ran, accepted);
    ASSERT_EQ(unwound, 1);
  }
}

TEST_F(pools, statistics_add_up_across_workers) {
  for (int i = 0; i < 5000; ++i) cpu.post("outer", [&] { cpu.post("inner", [] {}); });
  ASSERT_TRUE(eventually([&] { return cpu.stats().handler("inner").count == 5000; }));
  const blocker first{cpu, "hog"};
  EXPECT_TRUE(eventually([&] { return cpu.stats().lag == 0ns; }));
  const blocker second{cpu, "hog"};
  std::this_thread::sleep_for(5ms);
  const executor_stats stats = cpu.stats();
  EXPECT_EQ(stats.kind, "pool");
  EXPECT_EQ(stats.handler("outer").count, 5000);
  EXPECT_EQ(stats.handler("hog").running, 2);
  EXPECT_GE(stats.lag, 5ms);
}

TEST_F(pools, join_works_anywhere_and_moves_its_results) {
  const auto both = [] {
    auto [moved, nothing] = join([] { return std::make_unique<int>(3); }, [] {});
    return *moved;
  };
  EXPECT_EQ(both(), 3);
  EXPECT_EQ(block_on(loop{"io"}, both), 3);
  EXPECT_EQ(block_on(cpu, both), 3);
}

TEST_F(pools, join_carries_exceptions_and_waits_for_a_stolen_sibling) {
  const auto meet_and_throw = [](std::latch& both, const char* message) {
    return [&both, message] {
      both.arrive_and_wait();
      if (message != nullptr) throw test_error{message};
    };
  };
  std::latch once{2};
  EXPECT_THAT([&] { block_on(cpu, [&] { join(meet_and_throw(once, nullptr), meet_and_throw(once, "stolen")); }); },
              throws_with<test_error>("stolen"));
  std::latch twice{2};
  EXPECT_THAT([&] { block_on(cpu, [&] { join(meet_and_throw(twice, "first"), meet_and_throw(twice, "second")); }); },
              throws_with<test_error>("first"));
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("second")));
}

TEST_F(pools, parallel_for_visits_each_index_once) {
  for (const std::size_t size : {0, 1, 2, 63, 100'000}) {
    std::vector<int> visits(size);
    const auto visit_all = [&](std::size_t grain) {
      parallel_for(0, size, [&](std::size_t i) { ++visits[i]; }, {grain});
    };
    visit_all(0);
    block_on(cpu, [&] { visit_all(0); });
    block_on(cpu, [&] { visit_all(7); });
    EXPECT_EQ(std::ranges::count(visits, 3), size);
  }
}

TEST_F(pools, parallel_for_nests_and_takes_any_integer_range) {
  std::atomic<long> sum = 0;
  block_on(cpu, [&] {
    parallel_for(-50, 51, [&](int row) { parallel_for(0, 100, [&](int column) { sum += row + column; }); });
    parallel_for(5, 3, [](int) { FAIL(); });
    parallel_for(std::int8_t{-128}, std::int8_t{127}, [&](std::int8_t) { ++sum; });
  });
  EXPECT_EQ(sum, (101 * 4950) + 255);
  EXPECT_THROW(parallel_for(-1, 3U, [](unsigned) {}), std::logic_error);
}

TEST_F(pools, parallel_for_stops_early_on_an_exception) {
  const auto endless = [] {
    parallel_for(0L, 1L << 50, [](long i) {
      if (i == 1000) throw test_error{};
    });
  };
  EXPECT_THROW(block_on(cpu, endless), test_error);
}

TEST_F(pools, stolen_work_hears_of_cancellation_while_its_sibling_computes) {
  std::latch joined{3};
  const auto poll = [&] {
    joined.arrive_and_wait();
    return eventually(is_cancelled) && current_priority() == priority::low;
  };
  auto joining = spawn(cpu, [&] { return join(poll, poll); }, {.priority = priority::low});
  joined.arrive_and_wait();
  joining.cancel();
  EXPECT_EQ(joining.get(), std::pair(true, true));

  std::atomic<int> unwound = 0;
  std::latch forked{2};
  const auto stolen = [&]() -> task<> {
    const on_exit note{unwound};
    forked.arrive_and_wait();
    while (true) co_await checkpoint();
  };
  auto forking = spawn(cpu, when_all([&] { EXPECT_TRUE(eventually([&] { return unwound == 1; })); }, stolen));
  forked.arrive_and_wait();
  forking.cancel();
  EXPECT_THROW(forking.get(), task_cancelled);
}

}  // namespace
}  // namespace heddle::testing
