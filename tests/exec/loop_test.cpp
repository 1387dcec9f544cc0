#include <pthread.h>

#include <array>
#include <csignal>
#include <functional>
#include <latch>
#include <memory>
#include <optional>
#include <random>
#include <set>

#include "support/forked_child.hpp"
#include "support/setting.hpp"
#include "support/support.hpp"

namespace heddle::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

struct loops : ::testing::Test {
  error_log errors;
  loop io{"io"};
};

TEST_F(loops, the_thread_has_its_name_and_blocks_asynchronous_signals) {
  block_on(io, [] {
    std::array<char, 16> name{};
    ::pthread_getname_np(::pthread_self(), name.data(), name.size());
    EXPECT_STREQ(name.data(), "io");
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(::sigismember(&blocked, SIGTERM), 1);
    EXPECT_EQ(::sigismember(&blocked, SIGSEGV), 0);
  });
  EXPECT_THROW(loop{""}, std::invalid_argument);
}

TEST_F(loops, a_program_started_with_the_hosts_settings_gets_its_signal_mask) {
  const auto mask_of_a_child = [] {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> child{::popen("exec grep SigBlk /proc/self/status", "re"),
                                                                ::pclose};
    std::array<char, 64> line{};
    return std::string{std::fgets(line.data(), line.size(), child.get())};
  };
  const auto blocks_sigterm = [] {
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return ::sigismember(&blocked, SIGTERM) == 1;
  };
  EXPECT_EQ(block_on(io, [&] { return with_host_settings(mask_of_a_child); }), mask_of_a_child());
  EXPECT_FALSE(block_on(io, [&] { return with_host_settings(blocks_sigterm); }));
  EXPECT_TRUE(block_on(io, blocks_sigterm));
  EXPECT_FALSE(with_host_settings(blocks_sigterm));
}

TEST_F(loops, callables_of_every_shape_run_once_and_are_destroyed) {
  struct alignas(64) wide {
    int value = 1;
  };
  std::atomic<int> freed = 0;
  int sum = 0;
  const auto post_all = [&] {
    io.post([&, note = on_exit{freed}] { ++sum; });
    io.post([&, big = std::array<int, 1000>{1}, note = on_exit{freed}] { sum += big[0]; });
    io.post([&, item = wide{}] { sum += std::bit_cast<std::uintptr_t>(&item) % 64 == 0 ? item.value : 0; });
    const std::function<void()> copied = [&] { ++sum; };
    io.post(copied);
  };
  post_all();
  block_on(io, post_all);
  io.stop();
  EXPECT_EQ(sum, 8);
  EXPECT_EQ(freed, 4);
}

TEST_F(loops, posts_that_are_ordered_across_threads_run_in_that_order) {
  constexpr int total = 40'000;
  std::mutex turn;
  int next = 0;
  int expected = 0;
  int out_of_order = 0;
  {
    std::vector<std::jthread> posters;
    for (int i = 0; i < 4; ++i) {
      posters.emplace_back([&] {
        for (int n = 0; n < total / 4; ++n) {
          const std::scoped_lock lock{turn};
          io.post([&, number = next++] { out_of_order += number == expected++ ? 0 : 1; });
        }
      });
    }
  }
  io.stop();
  EXPECT_EQ(expected, total);
  EXPECT_EQ(out_of_order, 0);
}

TEST_F(loops, higher_priority_runs_first) {
  std::string order;
  const auto post_all = [&] {
    io.post([&] { order += 'l'; }, priority::low);
    io.post([&] { order += 'n'; });
    io.post([&] { order += 'h'; }, priority::high);
  };
  blocker stuck{io};
  post_all();
  stuck.release();
  block_on(io, post_all, {.priority = priority::low});
  io.stop();
  EXPECT_EQ(order, "hnlhnl");
}

TEST_F(loops, lower_priorities_keep_their_share_under_a_flood) {
  std::array<int, 3> runs{};
  std::latch flood_is_over{1};
  std::function<void(priority)> chain = [&](priority level) {
    ++runs[static_cast<std::size_t>(level)];
    if (runs[0] < 6400) {
      io.post([&, level] { chain(level); }, level);
    } else if (level == priority::high) {
      flood_is_over.count_down();
    }
  };
  io.post([&] {
    for (const priority level : {priority::high, priority::normal, priority::low}) chain(level);
  });
  flood_is_over.wait();
  io.stop();
  EXPECT_GE(runs[1], 200);
  EXPECT_GE(runs[2], 100);
  EXPECT_LT(runs[1] + runs[2], 400);
}

TEST_F(loops, dispatch_runs_inline_on_the_loop_with_bounded_depth) {
  std::string order;
  int depth = 0;
  std::function<void()> recurse = [&] {
    if (++depth < 100'000) io.dispatch("deep", recurse);
  };
  io.dispatch([&] {
    io.post([&] { order += 'p'; });
    io.dispatch([&] { order += 'd'; });
    order += 'e';
    recurse();
  });
  ASSERT_TRUE(eventually([&] { return block_on(io, [&] { return depth; }) == 100'000; }));
  EXPECT_EQ(order, "dep");
  EXPECT_EQ(io.stats().handler("deep").count, 99'999);
}

TEST_F(loops, a_handler_that_throws_is_reported_and_the_loop_lives_on) {
  io.post("posted", [] { throw test_error{"one"}; });
  block_on(io, [&] { io.dispatch("dispatched", [] { throw test_error{"two"}; }); });
  EXPECT_THAT(errors.entries(), ElementsAre("io/posted: one", "io/dispatched: two"));
  EXPECT_EQ(io.stats().handler("posted").failed, 1);
}

TEST(unreceived_errors, go_to_standard_error_on_one_line) {
  const auto quiet = on_stall([](const stall&) {});  // A loaded machine may cause one.
  ::testing::internal::CaptureStderr();
  loop{"io"}.post("job", [] { throw test_error{"two\nlines"}; });
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "heddle: \"job\" on \"io\" failed: \"two\\nlines\"\n");
}

TEST_F(loops, try_post_refuses_at_the_limit_and_recovers) {
  const loop small{"small", {.max_queued = 2}};
  int runs = 0;
  blocker stuck{small};
  EXPECT_TRUE(small.try_post([&] { ++runs; }));
  EXPECT_TRUE(small.try_post([&] { ++runs; }));
  EXPECT_FALSE(small.try_post([&] { ++runs; }));
  EXPECT_THROW(block_on(io, on(small, [] {}, {.when_full = when_full::fail})), queue_full);
  small.set_max_queued(3);
  EXPECT_TRUE(small.try_post([&] { ++runs; }));
  EXPECT_TRUE(small.post([&] { ++runs; }));
  stuck.release();
  flush(small);
  EXPECT_EQ(runs, 4);
  EXPECT_TRUE(small.try_post([] {}));
}

TEST_F(loops, no_wake_up_is_lost_whatever_the_gap) {
  std::minstd_rand random{1};
  std::atomic<int> done = 0;
  const auto rounds = static_cast<int>(setting("HEDDLE_WAKE_ROUNDS", 20'000));
  for (int round = 1; round <= rounds; ++round) {
    io.post([&] {
      ++done;
      done.notify_one();
    });
    done.wait(round - 1);
    compute_for(random() % (round % 16 == 0 ? 120'000 : 3000) * 1ns);
  }
  io.stop();
  EXPECT_EQ(done, rounds);
}

TEST_F(loops, a_post_that_races_with_stop_runs_once_or_is_refused) {
  for (int round = 0; round < 100; ++round) {
    loop racing{"racing"};
    int ran = 0;
    int accepted = 0;
    std::jthread poster{[&] {
      while (accepted < 50'000 && racing.post([&] { ++ran; })) ++accepted;
    }};
    compute_for(round * 5us);
    racing.stop();
    poster.join();
    ASSERT_EQ(ran, accepted);
  }
}

TEST_F(loops, stop_runs_handlers_and_then_cancels_timers_and_tasks) {
  std::atomic<int> unwound = 0;
  std::atomic<int> freed = 0;
  int unwound_before_handler = -1;
  auto sleeper = spawn(io, hang(unwound));
  timer pending = io.post_after(0s + 1h, [note = on_exit{freed}] { FAIL(); });
  blocker stuck{io};
  io.post([&] { unwound_before_handler = unwound; }, priority::low);
  io.request_stop();
  EXPECT_FALSE(io.post([] { FAIL(); }));
  EXPECT_FALSE(io.post_after(0s, [] { FAIL(); }));
  stuck.release();
  io.stop();
  EXPECT_EQ(unwound_before_handler, 0);
  EXPECT_EQ(unwound, 1);
  EXPECT_EQ(freed, 1);
  EXPECT_FALSE(pending.cancel());
  EXPECT_THROW(sleeper.get(), task_cancelled);
}

TEST_F(loops, handles_outlive_their_loop) {
  std::optional<loop> brief{std::in_place, "brief"};
  const executor handle = *brief;
  timer pending = brief->post_after(1h, [] {});
  const periodic ticking = brief->every(1ms, [] {});
  auto finished = spawn(*brief, ready(1));
  brief.reset();
  EXPECT_FALSE(handle.post([] {}));
  EXPECT_FALSE(handle.is_current());
  EXPECT_EQ(handle.stats().name, "brief");
  EXPECT_FALSE(pending.cancel());
  finished.cancel();
  EXPECT_EQ(finished.get(), 1);
}

TEST_F(loops, stop_for_names_what_is_stuck_and_the_destructor_moves_on) {
  std::optional<loop> doomed{std::in_place, "doomed"};
  const executor handle = *doomed;
  spawn(handle, sleep_for(forever), {.name = "sleeper"});
  blocker stuck{handle, "hog"};
  EXPECT_THAT(doomed->stop_for(5ms), UnorderedElementsAre("hog", "sleeper"));
  doomed.reset();
  stuck.release();
  EXPECT_TRUE(eventually([] { return std::ranges::count(snapshot(), "doomed", &executor_stats::name) == 0; }));
  EXPECT_THAT(io.stop_for(forever), IsEmpty());
}

TEST_F(loops, a_loop_may_stop_itself_but_destroying_itself_is_named) {
  io.post([&] { io.stop(); });
  EXPECT_TRUE(eventually([&] { return !io.post([] {}); }));
  EXPECT_THAT(errors.entries(), IsEmpty());

  auto own = std::make_unique<loop>("own");
  const executor handle = *own;
  handle.post([owner = std::move(own)]() mutable { owner.reset(); });
  ASSERT_TRUE(eventually([] { return std::ranges::count(snapshot(), "own", &executor_stats::name) == 0; }));
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("destroyed on its own thread")));
}

TEST_F(loops, an_executor_or_task_inherited_through_fork_fails_at_once_with_the_reason) {
  auto sleeper = spawn(io, sleep_for(forever));
  const auto child = [&] {
    const auto is_refused = throws_with<std::logic_error>("fork");
    if (!::testing::Value([&] { io.post([] {}); }, is_refused)) return 1;
    if (!::testing::Value([&] { sleeper.get(); }, is_refused)) return 2;
    io.~loop();
    return 0;
  };
  EXPECT_EQ(status_of_child(child), 0);
  EXPECT_EQ(block_on(io, ready(1)), 1);
}

TEST_F(loops, a_loop_pool_places_in_turn_and_by_key) {
  loop_pool shards{"net", 3};
  std::set<std::string> seen;
  for (int i = 0; i < 3; ++i) seen.insert(shards.next().name());
  EXPECT_THAT(seen, ElementsAre("net-0", "net-1", "net-2"));
  EXPECT_EQ(&shards.for_key(7), &shards[1]);
  EXPECT_THROW(static_cast<void>(shards[3]), std::out_of_range);
  EXPECT_THROW((loop_pool{"none", 0}), std::invalid_argument);
  shards.stop();
  EXPECT_FALSE(shards[2].post([] {}));
}

TEST_F(loops, a_refused_callable_stays_with_its_caller) {
  auto small = [kept = std::make_unique<int>(1)] { return kept != nullptr; };
  auto large = [kept = std::make_unique<int>(1), ballast = std::array<int, 200>{}] { return kept && ballast[0] == 0; };
  io.stop();
  EXPECT_FALSE(io.try_post(std::move(small)));
  EXPECT_FALSE(io.try_post(std::move(large)));
  EXPECT_TRUE(small() && large());  // NOLINT(bugprone-use-after-move)
}

TEST_F(loops, dispatched_time_uses_up_a_tasks_slice) {
  const auto count_rounds = [&]() -> task<int> {
    event has_run;
    io.post([&] { has_run.set(); });
    int rounds = 0;
    for (; !has_run.is_set(); ++rounds) {
      io.dispatch([] { compute_for(5ms); });
      co_await ready(1);
    }
    co_return rounds;
  };
  EXPECT_EQ(block_on(io, count_rounds), 1);
}

TEST_F(loops, stop_for_names_a_loop_that_is_stuck_between_handlers) {
  std::latch is_dying{1};
  std::latch may_die{1};
  const auto die_slowly = [&](void*) {
    is_dying.count_down();
    may_die.wait();
  };
  // The result of a task that has waited is destroyed after its last run.
  const auto make_result = [&]() -> task<std::shared_ptr<void>> {
    co_await yield();
    co_return std::shared_ptr<void>{nullptr, die_slowly};
  };
  block_on(io, [&] { spawn(io, make_result); });
  is_dying.wait();
  EXPECT_THAT(io.stop_for(1ms), ElementsAre("io"));
  may_die.count_down();
  io.stop();
}

}  // namespace
}  // namespace heddle::testing
