#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "sim/lookout.hpp"
#include "sim/sim_support.hpp"

namespace heddle::testing {
namespace {

task<> lock_both(mutex& first, mutex& second) {
  const auto outer = co_await first.lock();
  co_await sleep_for(1s);
  const auto inner = co_await second.lock();
}

void throw_from_seed_five() {
  if (sim::seed() >= 5) throw test_error{"too late"};
}

TEST(sim_deadlock, fails_with_the_task_dump_and_unwinds) {
  std::atomic<int> unwound{0};
  const auto cross_locks = [&] {
    const on_exit note{unwound};
    mutex one;
    mutex other;
    loop io{"io"};
    pool cpu{"cpu"};
    spawn(cpu, lock_both(one, other), {.name = "forwards"});
    block_on(io, lock_both(other, one), {.name = "backwards"});
  };
  EXPECT_THAT([&] { sim::run(9, cross_locks); },
              ThrowsMessage<sim::deadlock>(AllOf(HasSubstr("seed 9"), HasSubstr("\ndeadlock: "), HasSubstr("forwards"),
                                                 HasSubstr("backwards"), HasSubstr("failure_test.cpp"))));
  EXPECT_EQ(unwound, 1);
}

/// Never returns, for any `depth` that a stack can hold.
[[gnu::noinline]] std::size_t recurse(std::size_t depth) {
  std::size_t (*const volatile again)(std::size_t) = recurse;
  std::array<volatile char, 1024> filler{};  // Few frames, as ThreadSanitizer can record only so many.
  return depth == SIZE_MAX ? 0 : again(depth + 1) + static_cast<std::size_t>(filler.at(depth % filler.size()));
}

TEST(sim_deadlock, names_what_a_plain_thread_is_blocked_on) {
  const auto receive_nothing = [] {
    auto [sender, receiver] = channel<int>(1, "orders");
    static_cast<void>(receiver.blocking_recv());
  };
  EXPECT_THAT([&] { sim::run(1, receive_nothing); },
              throws_with<sim::deadlock>("main waiting for an item from a channel (orders)"));
}

TEST(sim_deadlock, includes_an_endless_sleep_and_a_silent_socket) {
  EXPECT_THAT([] { sim::run(1, [] { block_on(loop{"io"}, after(forever, 0)); }); },
              throws_with<sim::deadlock>("a timer"));
  const auto accept_nobody = [] {
    tcp_listener listener = tcp_listener::bind(":80");
    block_on(loop{"io"}, listener.accept());
  };
  EXPECT_THAT([&] { sim::run(1, accept_nobody); }, throws_with<sim::deadlock>("a socket, to accept"));
}

TEST(sim_deadlock, that_no_stop_frees_leaves_nothing_for_later_code_to_meet) {
  const auto wait_for_ever = [] {
    const error_log errors;
    auto [sender, receiver] = channel<int>(1);
    const loop io{"abandoned"};
    spawn(io, shield(after(forever, 0)));
    static_cast<void>(receiver.blocking_recv());
  };
  EXPECT_THAT([&] { sim::run(1, wait_for_ever); }, throws_with<sim::deadlock>("a channel, abandoned"));
  for (const executor& each : executors()) EXPECT_NE(each.name(), "abandoned");
  ::testing::internal::CaptureStderr();
  EXPECT_TRUE(sim::run(1, [] {
    report_error(std::make_exception_ptr(test_error{"for nobody"}));
    return executors().empty();
  }));
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("for nobody"));
}

TEST(sim_limits, end_a_run_that_only_its_heartbeat_keeps_alive) {
  const auto wait_beside_a_heartbeat = [] {
    event never;
    loop io{"io"};
    const periodic beat = io.every(1s, "beat", [] {});
    block_on(io, [&]() -> task<> { co_await never.wait(); });
  };
  EXPECT_THAT([&] { sim::run(1, wait_beside_a_heartbeat, {.max_steps = 1000}); },
              ThrowsMessage<sim::run_failed>(
                  AllOf(HasSubstr("raise max_steps"), HasSubstr("set time_limit"), HasSubstr("an event"))));
  EXPECT_THAT([&] { sim::run(1, wait_beside_a_heartbeat, {.time_limit = 1min}); },
              ThrowsMessage<sim::run_failed>(AllOf(HasSubstr("time_limit"), HasSubstr("an event"))));
}

TEST(sim_errors, leave_run_as_their_own_type_from_any_plain_thread) {
  EXPECT_THROW(sim::run(1, [] { block_on(loop{"io"}, fail_after(1s)); }), test_error);
  EXPECT_THROW(sim::run(1, [] { const sim::thread failing{[] { throw test_error{}; }}; }), test_error);
}

TEST(sim_errors, count_from_a_thread_that_outlives_the_function) {
  std::optional<sim::thread> late;
  const auto leave_a_thread = [&] {
    late.emplace([] {
      sim::work(1s);
      throw test_error{};
    });
  };
  EXPECT_THROW(sim::run(1, leave_a_thread), test_error);
}

TEST(sim_errors, are_not_hidden_by_code_that_retries_for_ever) {
  const auto retry = [] {
    const loop io{"io"};
    const sim::thread failing{[] { throw test_error{}; }};
    while (true) {
      try {
        block_on(io, after(1s, 0));
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): tried again.
      }
    }
  };
  EXPECT_THROW(sim::run(1, retry), test_error);
}

TEST(sim_explore, gives_its_verdict_and_whole_command_before_cleaning_up) {
  start_death_tests_afresh();
  const scoped_variable delays{"HEDDLE_CHAOS_DELAY_US", "*=0:0, it's=1:2"};
  const auto exit_in_clean_up = [] {
    const sim::thread failing{[] { throw test_error{"first"}; }};
    sim::work(1s);
    std::_Exit(3);
  };
  // The death test's own flag stands for any argument that needs quotes.
  EXPECT_EXIT(sim::explore(1, exit_in_clean_up), ::testing::ExitedWithCode(3),
              AllOf(HasSubstr("first\nreplay it with: "), HasSubstr(" '--gtest_internal_run_death_test="),
                    HasSubstr(R"(HEDDLE_SEED=1 HEDDLE_CHAOS_DELAY_US='*=0:0, it'\''s=1:2' )")));
}

TEST(sim_explore, names_the_seed_that_overflows_a_stack) {
  start_death_tests_afresh();
  EXPECT_DEATH(sim::explore(3, [] { recurse(sim::seed() == 2 ? 0 : SIZE_MAX); }), "HEDDLE_SEED=2 ");
}

TEST(sim_refusals, fail_a_run_that_a_real_thread_wakes) {
  for (const bool is_task : {true, false}) {
    const auto send_from_outside = [is_task] {
      const auto ends = channel<int>(1);
      const loop io{"io"};
      const sim::thread receiving{
          [&] { static_cast<void>(is_task ? block_on(io, ends.rx.recv()) : ends.rx.blocking_recv()); }};
      sim::work(1s);
      std::thread{[&] { EXPECT_TRUE(ends.tx.blocking_send(1)); }}.join();
    };
    EXPECT_THAT([&] { sim::run(1, send_from_outside); },
                ThrowsMessage<sim::run_failed>(AllOf(HasSubstr("outside it woke"), HasSubstr("use sim::thread"))));
  }
}

TEST(sim_explore, stops_at_the_first_failure_and_says_how_to_replay_it) {
  ::testing::internal::CaptureStderr();
  try {
    sim::explore(100, throw_from_seed_five);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const sim::run_failed& failed) {
    EXPECT_EQ(failed.seed(), 5);
    EXPECT_EQ(message_of(failed.cause()), "too late");
  }
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), AllOf(HasSubstr("too late"), HasSubstr("HEDDLE_SEED=5 "),
                                                              HasSubstr("--gtest_filter=sim_explore.stops_")));
}

TEST(sim_explore, tries_only_the_seed_in_the_environment) {
  std::vector<std::uint64_t> tried;
  const auto explore_three = [&] { sim::explore(3, [&] { tried.push_back(sim::seed()); }); };
  for (const char* setting : {"", " 4000000000000\n"}) {
    const scoped_variable seed{"HEDDLE_SEED", setting};
    explore_three();
  }
  EXPECT_THAT(tried, ElementsAre(1, 2, 3, 4'000'000'000'000));
  const scoped_variable seed{"HEDDLE_SEED", "12x"};
  EXPECT_THAT(explore_three, throws_with<std::invalid_argument>("HEDDLE_SEED is \"12x\""));
}

TEST(sim_explore, blames_a_failed_check_on_its_own_seed) {
  start_death_tests_afresh();
  const auto fail_checks = [] {
    ADD_FAILURE() << "before any seed";
    try {
      sim::explore(10, [] { block_on(loop{"io"}, [] { EXPECT_NE(sim::seed(), 3); }); });
    } catch (const sim::run_failed& failed) {
      std::_Exit(static_cast<int>(failed.seed()));
    }
  };
  EXPECT_EXIT(fail_checks(), ::testing::ExitedWithCode(3), "check did not hold\nreplay it with: HEDDLE_SEED=3 ");
}

TEST(sim_explore, names_the_seed_that_crashes) {
  start_death_tests_afresh();
  const auto abort_at_four = [] {
    if (sim::seed() == 4) std::abort();
  };
  EXPECT_EXIT(sim::explore(10, abort_at_four), ::testing::KilledBySignal(SIGABRT), "HEDDLE_SEED=4 ");
}

TEST(sim_refusals, name_the_waits_that_can_hang_a_run) {
  ::testing::internal::CaptureStderr();
  {
    const detail::hang_lookout lookout{1ms};
    struct stat captured{};
    EXPECT_TRUE(eventually([&] { return ::fstat(STDERR_FILENO, &captured) == 0 && captured.st_size != 0; }));
  }
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("has taken no step"), HasSubstr("std::future"), HasSubstr("try_recv")));
}

TEST(sim_refusals, name_what_cannot_be_simulated) {
  loop real{"real"};
  tcp_listener real_listener = tcp_listener::bind("127.0.0.1:0");
  sim::run(1, [&] {
    const auto refusal_of = throws_with<std::logic_error>;
    loop io{"io"};
    EXPECT_THAT([] { udp_socket::bind(":53"); }, refusal_of("UDP cannot be simulated"));
    EXPECT_THAT([] { unix_listener::bind("@name"); }, refusal_of("a Unix socket cannot"));
    EXPECT_THAT(unix_stream::pair, refusal_of("a Unix socket cannot"));
    EXPECT_THAT([] { const signal_set signals{SIGUSR1}; }, refusal_of("signal_set cannot"));
    EXPECT_THAT([&] { block_on(io, resolve("db.invalid:80")); }, refusal_of("looking up \"db.invalid:80\" cannot"));
    EXPECT_THAT([&] { block_on(io, real_listener.accept()); }, refusal_of("a socket that the kernel opened cannot"));
    EXPECT_THAT([&] { flush(real); }, refusal_of("\"real\" is real"));
    EXPECT_THAT([&] { block_on(io, on(real, [] {})); }, refusal_of("\"real\" is real"));
    EXPECT_THAT([] { sim::run(2, [] {}); }, refusal_of("inside another"));
    std::thread{[&] { EXPECT_THAT([&] { io.post([] {}); }, refusal_of("use sim::thread")); }}.join();
  });
}

TEST(sim_refusals, name_bad_arguments) {
  const auto bad = throws_with<std::invalid_argument>;
  EXPECT_THAT([] { sim::run(1, [] {}, {.cpus = 0}); }, bad("cpus"));
  EXPECT_THAT([] { sim::run(1, [] {}, {.network = {.least_latency = 1s}}); }, bad("most_latency"));
  EXPECT_THAT([] { sim::run(1, [] {}, {.network = {.reset_chance = 5}}); }, bad("reset_chance"));
  EXPECT_THAT([] { sim::explore(0, [] {}); }, bad("at least one seed"));
  EXPECT_THAT([] { sim::run(1, [] { const sim::partition cut{"10.0.0.x"}; }); }, bad("\"10.0.0.x\""));
  EXPECT_THAT([] { sim::run(1, [] { const sim::partition cut{"10.0.0"}; }); }, bad("\"10.0.0\""));
  EXPECT_THAT(sim::seed, throws_with<std::logic_error>("only inside sim::run"));
}

}  // namespace
}  // namespace heddle::testing
