#include "support/support.hpp"

namespace heddle::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// A loop that a loaded machine has held up must not count as stuck.
class dumps : public ::testing::Test {
 protected:
  dumps() { set_stall_threshold(forever); }
  ~dumps() override { set_stall_threshold(100ms); }

  static task_dump collect() { return collect_tasks({.patience = forever}); }

  template <class Condition>
  static task_dump collect_when(Condition condition) {
    task_dump dump;
    EXPECT_TRUE(eventually([&] { return condition(dump = collect()); })) << to_string(dump);
    return dump;
  }

  /// Once exactly `count` tasks and branches are live, and all wait.
  static task_dump collect_waiting(std::size_t count) {
    return collect_when([count](const task_dump& dump) {
      std::size_t waiting = 0;
      for (const task_group& group : dump.groups)
        waiting += group.state == task_state::waiting ? group.count : count + 1;
      return waiting == count;
    });
  }
};

constexpr std::uint32_t inner_line = __LINE__ + 1;
task<> inner_step(event& done) { co_await done.wait(); }
task<> outer_step(event& done) { co_await inner_step(done); }

task<> nap() { co_await sleep_for(forever); }

auto is_frame(const std::string& function, std::uint32_t line) {
  return AllOf(Field(&await_frame::function, HasSubstr(function)), Field(&await_frame::file, EndsWith("dump_test.cpp")),
               Field(&await_frame::line, line));
}

TEST_F(dumps, identical_chains_are_grouped_on_every_kind_of_executor) {
  event done{"ready"};
  loop io{"io"};
  pool cpu{"cpu", {.threads = 2}};
  blocking_pool disk{"disk"};
  int count = 300;
  for (const executor& where : {executor{io}, executor{cpu}, executor{disk}}) {
    for (int i = 0; i < count; ++i) spawn(where, outer_step(done), {.name = "request"});
    count -= 100;
  }
  const task_dump dump = collect_waiting(600);
  EXPECT_EQ(dump.task_count, 600);
  ASSERT_THAT(dump.groups, ElementsAre(Field(&task_group::executor, "io"), Field(&task_group::executor, "cpu"),
                                       Field(&task_group::executor, "disk")));
  std::set<std::uint64_t> ids;
  for (const task_group& group : dump.groups) {
    EXPECT_EQ(group.name, "request");
    EXPECT_EQ(group.waits_on, "an event (ready)");
    EXPECT_THAT(group.chain, ElementsAre(is_frame("inner_step", inner_line), is_frame("outer_step", inner_line + 1)));
    for (const task_entry& each : group.tasks) ids.insert(each.id);
  }
  EXPECT_EQ(ids.size(), 600);
  EXPECT_THAT(to_string(dump), HasSubstr("300 x \"request\" on \"io\", waiting for an event (ready)"));
  done.set();
  EXPECT_EQ(collect_waiting(0).task_count, 0);
}

TEST_F(dumps, an_idle_periodic_job_waits_for_its_next_run) {
  loop io{"io"};
  const periodic sweep = io.every(1h, "sweep", [] {});
  EXPECT_THAT(to_string(collect_waiting(1)), HasSubstr("waiting for a periodic job's next run"));
}

TEST_F(dumps, a_task_has_the_id_that_it_logs_and_an_age) {
  loop io{"io"};
  std::atomic<std::uint64_t> id = 0;
  const auto before = clock::now();
  spawn(io, [&]() -> task<> {
    id = this_task::id();
    co_await nap();
  });
  collect_waiting(1);
  std::this_thread::sleep_for(50ms);
  const task_entry found = collect().groups.at(0).tasks.at(0);
  EXPECT_EQ(found.id, id);
  EXPECT_GE(found.age, 40ms);
  EXPECT_LE(found.age, clock::now() - before + 1min);
}

TEST_F(dumps, branches_follow_their_parent_and_ended_ones_are_left_out) {
  event done;
  loop io{"io"};
  pool cpu{"cpu", {.threads = 2}};
  for (const executor& where : {executor{io}, executor{cpu}}) {
    auto parent = spawn(
        where, [&]() -> task<> { co_await when_all(ready(1), nap(), nap(), with_timeout(forever, outer_step(done))); });
    const task_dump dump = collect_waiting(5);
    ASSERT_EQ(dump.groups.size(), 4);
    EXPECT_EQ(dump.task_count, 1);
    EXPECT_EQ(dump.groups[0].waits_on, "its branches");
    EXPECT_THAT(dump.groups[1], AllOf(Field(&task_group::count, 2), Field(&task_group::waits_on, "a timer"),
                                      Field(&task_group::parent, 0)));
    EXPECT_EQ(dump.groups[2].parent, 0);
    EXPECT_EQ(dump.groups[3].parent, 2);
    EXPECT_EQ(dump.groups[3].chain.size(), 2);
    parent.cancel();
    EXPECT_THROW(parent.get(), task_cancelled);
  }
}

TEST_F(dumps, a_cancelled_task_still_shows_the_branch_that_keeps_it) {
  event done;
  loop io{"io"};
  auto parent = spawn(io, [&]() -> task<> { co_await when_all(shield(outer_step(done)), nap()); });
  collect_waiting(3);
  parent.cancel();
  const task_dump dump = collect_waiting(2);
  EXPECT_TRUE(dump.groups.at(0).is_cancelled);
  EXPECT_EQ(dump.groups.at(1).waits_on, "an event");
  done.set();
}

TEST_F(dumps, a_task_may_dump_its_own_loop) {
  loop io{"io"};
  const auto look = [&]() -> task<task_dump> {
    spawn(io,
          []() -> task<> {
            while (true) co_await yield();
          },
          {.name = "busy"});
    co_await yield();
    co_return collect();
  };
  std::map<std::string, task_state> states;
  for (const task_group& group : block_on(io, look, {.name = "self"}).groups) states[group.name] = group.state;
  EXPECT_THAT(states, ElementsAre(std::pair{"busy", task_state::ready}, std::pair{"self", task_state::running}));
}

task<> recurse(int depth) { co_await (depth == 0 ? nap() : recurse(depth - 1)); }

TEST_F(dumps, a_deep_chain_is_cut_and_a_name_cannot_break_a_line) {
  loop io{"io"};
  spawn(io, recurse(998), {.name = "two\nlines"});
  const task_dump dump = collect_waiting(1);
  EXPECT_EQ(dump.groups.at(0).chain.size(), 256);
  EXPECT_THAT(to_string(dump), AllOf(HasSubstr("and 744 more frames"), HasSubstr(R"("two\nlines")")));
}

TEST_F(dumps, a_stuck_loop_is_not_waited_for_and_hides_no_other) {
  const auto quiet = on_stall([](const stall&) {});
  event never;  // A timer would give the pool a loop of its own, which could miss these short limits too.
  loop stuck{"stuck"};
  pool well{"well", {.threads = 2}};
  spawn(stuck, nap(), {.name = "hidden"});
  spawn(well, outer_step(never), {.name = "seen"});
  collect_waiting(2);
  blocker jam{stuck};
  const blocker also{well};

  const auto check = [](const task_dump& dump) {
    EXPECT_THAT(dump.unavailable, ElementsAre("stuck"));
    EXPECT_THAT(dump.groups,
                ::testing::UnorderedElementsAre(
                    AllOf(Field(&task_group::name, "hidden"), Field(&task_group::state, task_state::unavailable)),
                    AllOf(Field(&task_group::name, "seen"), Field(&task_group::waits_on, "an event"))));
  };
  check(collect_tasks({.patience = 10ms}));
  set_stall_threshold(5ms);
  check(collect());  // For all its patience.
  set_stall_threshold(forever);
  jam.release();
  flush(stuck);
  EXPECT_THAT(collect().unavailable, IsEmpty());
}

task<int> tree(int depth) {
  if (depth == 0) {
    co_await sleep_for(50us);
    co_return 1;
  }
  const auto [left, right] = co_await when_all(tree(depth - 1), tree(depth - 1));
  co_return left + right;
}

TEST_F(dumps, dumping_during_churn_loses_no_wake_up_and_no_cancellation) {
  std::atomic<bool> is_over = false;
  const auto dump_often = [&] {
    while (!is_over) EXPECT_THAT(collect().deadlocks, IsEmpty());
  };
  const std::jthread first{dump_often};
  const std::jthread second{dump_often};
  for (int round = 0; round < 20; ++round) {
    loop io{"io"};
    pool cpu{"cpu", {.threads = 2}};
    blocking_pool disk{"disk", {.max_threads = 2}};
    std::vector<join_handle<int>> sums;
    for (const executor& where : {executor{io}, executor{cpu}, executor{disk}}) {
      for (int i = 0; i < 100; ++i) spawn(where, nap());  // Left for the stop to cancel.
      for (int i = 0; i < 5; ++i) sums.push_back(spawn(where, tree(4)));
      sums.push_back(spawn(where, []() -> task<int> {
        co_await when_any(nap(), tree(2), nap());
        co_return 16;
      }));
    }
    for (auto& sum : sums) EXPECT_EQ(sum.get(), 16);
  }
  is_over = true;
}

TEST_F(dumps, a_million_tasks_are_read_in_batches_between_which_loops_work) {
#ifdef NDEBUG
  constexpr std::size_t count = 1'000'000;
#else
  constexpr std::size_t count = 30'000;
#endif
  loop crowded{"crowded"};
  loop other{"other"};
  block_on(crowded, [&] {
    for (std::size_t i = 0; i < count; ++i) spawn(crowded, nap(), {.name = "idle"});
  });
  flush(crowded);
  ASSERT_TRUE(eventually([&] { return crowded.stats().queue_depth == 0; }));

  // The crowded loop's own work notes how many batches the dump has had.
  std::atomic<bool> is_dumped = false;
  std::set<std::uint64_t> progress;
  auto working = spawn(crowded, [&]() -> task<> {
    for (; !is_dumped; co_await yield()) progress.insert(crowded.stats().handler("heddle.dump").count);
  });
  const task_dump dump = collect();
  is_dumped = true;
  working.get();
  EXPECT_EQ(other.stats().handler("heddle.dump").count, 1) << "all that another loop does for it";
  EXPECT_EQ(dump.groups.at(0).count, count);
  EXPECT_GT(progress.size(), 2);
  EXPECT_LT(to_string(dump).size(), 2000);
}

class deadlocks : public dumps {
 protected:
  static task<> lock_both(auto& first, auto& second, latch& all_hold_one) {
    const auto one = co_await first.lock();
    all_hold_one.count_down();
    co_await all_hold_one.wait();
    const auto other = co_await second.lock();
  }

  static std::vector<std::string> the_cycle(const task_dump& dump) {
    EXPECT_EQ(dump.deadlocks.size(), 1) << to_string(dump);
    std::vector<std::string> steps;
    for (const deadlock_step& step : dump.deadlocks.at(0)) {
      const task_group& group = dump.groups.at(step.group);
      steps.push_back(group.name + ": " + group.waits_on + (step.is_presumed ? "?" : ""));
    }
    std::ranges::rotate(steps, std::ranges::min_element(steps));
    return steps;
  }

  static std::vector<std::string> await_cycle() {
    return the_cycle(collect_when([](const task_dump& dump) { return !dump.deadlocks.empty(); }));
  }

  mutex a{"a"};
  mutex b{"b"};
  shared_mutex c{"c"};
  latch two{2};
  latch three{3};
  loop io{"io"};
  pool cpu{"cpu", {.threads = 2}};
};

TEST_F(deadlocks, a_cycle_across_executors_is_named_in_order_without_its_bystanders) {
  spawn(io, lock_both(a, b, three), {.name = "1"});
  spawn(cpu, with_timeout(forever, lock_both(b, c, three)), {.name = "2"});
  spawn(cpu, lock_both(c, a, three), {.name = "3"});
  await_cycle();
  spawn(io, [&]() -> task<> { const auto held = co_await a.lock(); }, {.name = "bystander"});
  const task_dump dump = collect_waiting(5);
  EXPECT_THAT(the_cycle(dump), ElementsAre("1: a mutex (b)", "2: a shared mutex (c)", "3: a mutex (a)"));
  EXPECT_THAT(to_string(dump), HasSubstr("deadlock: "));
}

TEST_F(deadlocks, a_holder_that_awaits_a_task_that_wants_the_mutex_is_one) {
  spawn(io,
        [&]() -> task<> {
          const auto held = co_await a.lock();
          co_await with_scope([&](scope& children) -> task<> {
            children.spawn(on(cpu, [&]() -> task<> { const auto again = co_await a.lock(); }, {.name = "3"}),
                           {.name = "2"});
            co_return;
          });
        },
        {.name = "1"});
  EXPECT_THAT(await_cycle(),
              ElementsAre("1: the children of a scope", "2: work handed to an executor", "3: a mutex (a)"));
}

TEST_F(deadlocks, a_cycle_through_a_moved_guard_is_only_presumed) {
  spawn(io,
        [&]() -> task<> {
          std::vector<mutex::guard> held;
          held.push_back(co_await a.lock());
          two.count_down();
          co_await two.wait();
          held.push_back(co_await b.lock());
        },
        {.name = "1"});
  spawn(io, lock_both(b, a, two), {.name = "2"});
  EXPECT_THAT(await_cycle(), ElementsAre("1: a mutex (b)", "2: a mutex (a)?"));
}

TEST_F(deadlocks, tasks_that_take_turns_are_never_taken_for_one) {
  std::atomic<bool> is_over = false;
  const auto take_turns = [&]() -> task<> {
    while (!is_over) {
      auto outer = co_await a.lock();
      const auto inner = co_await b.lock();
      outer.unlock();
      co_await yield();
    }
  };
  auto first = spawn(io, take_turns);
  auto second = spawn(cpu, take_turns);
  for (int i = 0; i < 300; ++i) EXPECT_THAT(collect().deadlocks, IsEmpty());
  is_over = true;
  first.get();
  second.get();
}

constexpr std::uint32_t trace_line = __LINE__ + 1;
task<std::vector<await_frame>> innermost() { co_return co_await async_backtrace(); }
task<std::vector<await_frame>> middle() { co_return co_await with_timeout(forever, innermost()); }
task<std::vector<await_frame>> outermost() { co_return std::get<1>(co_await when_all(ready(1), middle())); }

TEST(async_backtraces, reach_through_branches_to_where_the_task_began) {
  pool cpu{"cpu", {.threads = 2}};
  EXPECT_THAT(block_on(cpu, outermost()),
              ElementsAre(is_frame("innermost", trace_line), is_frame("middle", trace_line + 1),
                          is_frame("outermost", trace_line + 2)));
}

}  // namespace
}  // namespace heddle::testing
