#include <algorithm>

#include "core/chaos_delay.hpp"
#include "sim/sim_support.hpp"

namespace heddle::testing {
namespace {

class chaos_delays : public ::testing::Test {
  void TearDown() override { chaos::clear_delays(); }
};

clock::duration wait_of(const executor& where, label name) {
  const auto posted = clock::now();
  return block_on(where, clock::now, {.name = name}) - posted;
}

TEST_F(chaos_delays, go_by_exact_name_before_the_star_on_every_executor) {
  chaos::set_delays(" * = 20000:30000 , node.beat=100000 : 200000,\nquick=0:0, ");
  sim::explore(10, [] {
    const loop io{"io"};
    const pool cpu{"cpu"};
    for (const executor& where : std::vector<executor>{io, cpu, default_blocking_pool()}) {
      using ::testing::Ge, ::testing::Lt;
      EXPECT_THAT(wait_of(where, label{std::string{"node.beat"}}), AllOf(Ge(100ms), Lt(205ms)));
      EXPECT_THAT(wait_of(where, "other"), AllOf(Ge(20ms), Lt(35ms)));
      EXPECT_LT(wait_of(where, "quick"), 5ms);
    }
  });
}

TEST_F(chaos_delays, count_as_queueing_and_do_not_add_up) {
  chaos::set_delay("slow", 1s, 1s);
  sim::run(1, [] {
    const loop io{"io"};
    for (int i = 0; i < 10; ++i) io.post("slow", [] {});
    EXPECT_LT(wait_of(io, "after"), 1100ms);
    EXPECT_GT(io.stats().handler("slow").queue.max, 990ms);
    EXPECT_LT(io.stats().handler("slow").run.total, 10ms);
  });
}

TEST_F(chaos_delays, keep_the_order_of_posts_on_real_threads) {
  chaos::set_delays("slow=500:2000,*=0:20");
  std::vector<int> order;
  loop io{"io"};
  for (int i = 0; i < 2000; ++i) {
    const bool is_slow = i % 50 == 0;
    io.post(is_slow ? label{"slow"} : label{"quick"}, [&order, i, posted = clock::now()] {
      if (i == 0) {
        EXPECT_GE(clock::now() - posted, 499us);
      }
      order.push_back(i);
    });
  }
  io.stop();
  EXPECT_EQ(order.size(), 2000);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST_F(chaos_delays, end_at_once_when_cleared) {
  chaos::set_delay("held", 1min, 1min);
  sim::run(1, [] {
    const loop io{"io"};
    const sim::thread clearer{[] {
      sim::work(1s);
      chaos::clear_delays();
    }};
    EXPECT_LT(wait_of(io, "held"), 2s);
  });
}

TEST_F(chaos_delays, changed_in_a_simulation_end_with_it) {
  chaos::set_delay("outer", 1s, 1s);
  sim::explore(3, [] {
    const loop io{"io"};
    EXPECT_GT(wait_of(io, "outer"), 990ms);
    EXPECT_LT(wait_of(io, "inner"), 5ms);
    chaos::set_delays("inner=60000000:60000000");
    EXPECT_GT(wait_of(io, "inner"), 59s);
    EXPECT_LT(wait_of(io, "outer"), 5ms);
  });
  chaos::clear_delays();
  sim::run(1, [] { chaos::set_delay("inner", 1min, 1min); });
  EXPECT_FALSE(detail::chaos_delay::is_on());
}

TEST_F(chaos_delays, set_for_each_seed_are_announced_once) {
  start_death_tests_afresh();
  const auto set_thrice = [] {
    sim::explore(3, [] { chaos::set_delay("beat", 1ms, 1ms); });
    std::_Exit(0);
  };
  EXPECT_EXIT(set_thrice(), ::testing::ExitedWithCode(0), "^heddle: chaos is on in a simulation[^\n]*\n$");
}

TEST_F(chaos_delays, spare_the_task_dump) {
  const auto wait_for_ever = [] {
    chaos::set_delay("*", 1min, 1min);
    event never;
    block_on(loop{"io"}, [&]() -> task<> { co_await never.wait(); });
  };
  EXPECT_THAT([&] { sim::run(1, wait_for_ever); }, throws_with<sim::deadlock>("an event"));
}

TEST_F(chaos_delays, quote_a_malformed_entry_and_change_nothing) {
  for (const std::string entry :
       {"beat", "beat=", "=1:2", "beat=5", "beat=1:2:3", "beat=-1:2", "beat=1ms:2ms", "beat=9:1", "beat=0:60000001",
        "beat=0:99999999999999999999", "node.*=1:2", "*.beat=1:2", "a*b=1:2", "fine=1:2"}) {
    EXPECT_THAT([&] { chaos::set_delays("fine=900000:900000, " + entry); },
                throws_with<std::invalid_argument>('"' + entry + '"'));
  }
  EXPECT_THAT([] { chaos::set_delay("beat", 2ms, 1ms); }, throws_with<std::invalid_argument>("beat=2000:1000"));
  EXPECT_THAT([] { chaos::set_delay("*.beat", 1ms, 1ms); }, throws_with<std::invalid_argument>("a whole name"));
  EXPECT_LT(sim::run(1, [] { return wait_of(loop{"io"}, "fine"); }), 5ms);
}

TEST_F(chaos_delays, come_from_the_environment_and_are_announced_with_the_seed) {
  start_death_tests_afresh();
  const auto check_delay = [] {
    try {
      std::_Exit(wait_of(loop{"io"}, "node.beat") >= 19ms ? 0 : 1);
    } catch (const std::invalid_argument& error) {
      std::cerr << error.what();
      std::_Exit(2);
    }
  };
  const scoped_variable seed{"HEDDLE_SEED", "42"};
  {
    const scoped_variable delays{"HEDDLE_CHAOS_DELAY_US", "node.beat=20000:21000,"};
    EXPECT_EXIT(check_delay(), ::testing::ExitedWithCode(0), "chaos is on.*node.beat=20000:21000.*HEDDLE_SEED=42");
  }
  const scoped_variable delays{"HEDDLE_CHAOS_DELAY_US", "a=1:2,b=soon"};
  EXPECT_EXIT(check_delay(), ::testing::ExitedWithCode(2), "HEDDLE_CHAOS_DELAY_US has the bad entry \"b=soon\"");
}

}  // namespace
}  // namespace heddle::testing
