#include <memory>
#include <set>

#include "sync/fixture.hpp"

namespace heddle::testing {
namespace {

using generators = two_executors;

generator<int> count_to(int last, std::atomic<int>& unwound) {
  const on_exit note{unwound};
  for (int i = 1; i <= last; ++i) {
    if (i % 50'000 == 1) co_await sleep_for(1ms);
    co_yield i;
  }
}

TEST_F(generators, values_come_one_at_a_time_on_a_bounded_stack) {
  std::atomic<int> unwound = 0;
  const auto doubled = [](generator<int> source) -> generator<std::unique_ptr<int>> {
    while (const auto value = co_await source.next()) co_yield std::make_unique<int>(2 * *value);
  };
  run([&]() -> task<> {
    auto values = doubled(count_to(200'000, unwound));
    int expected = 0;
    while (const auto value = co_await values.next()) EXPECT_EQ(**value, expected += 2);
    EXPECT_EQ(expected, 400'000);
    EXPECT_FALSE(co_await values.next());
  });
  EXPECT_EQ(unwound, 1);
}

TEST_F(generators, it_follows_its_consumer_and_unwinds_when_dropped) {
  std::atomic<int> unwound = 0;
  const auto places = [&]() -> generator<std::string> {
    const on_exit note{unwound};
    while (true) co_yield executor::current().name();
  };
  auto names = places();
  EXPECT_EQ(run(names.next()), "io");
  EXPECT_EQ(block_on(cpu, names.next()), "cpu");
  names = {};
  EXPECT_EQ(unwound, 1);
}

TEST_F(generators, an_error_or_cancellation_is_never_mistaken_for_the_end) {
  const auto failing = [](time_span delay) -> generator<int> { co_yield co_await fail_after(delay); };
  auto failed = failing(0ms);
  EXPECT_THROW(run(failed.next()), test_error);
  EXPECT_THROW(run(failed.next()), std::logic_error);
  auto slow = failing(forever);
  auto taking = spawn(io, slow.next());
  quiesce(io);
  taking.cancel();
  EXPECT_THROW(taking.get(), task_cancelled);
  EXPECT_THROW(run(slow.next()), std::logic_error);
}

TEST_F(generators, a_consumer_that_is_already_cancelled_takes_nothing) {
  std::atomic<int> unwound = 0;
  auto values = count_to(2, unwound);
  run(with_scope([&](scope& own) -> task<> {
    own.cancel();
    co_await values.next();
    ADD_FAILURE() << "a cancelled task took a value";
  }));
  EXPECT_EQ(run(values.next()), 1);
}

using task_locals = two_executors;

const task_local<std::string> request_name;
const task_local<std::shared_ptr<int>> witness_held;

std::string request_or_none() { return request_name.get() != nullptr ? *request_name : "none"; }

TEST_F(task_locals, children_arms_and_on_inherit_but_spawn_does_not) {
  run(request_name.with("outer", [&]() -> task<> {
    EXPECT_EQ(co_await on(cpu, request_or_none), "outer");
    EXPECT_EQ(co_await blocking(request_or_none), "outer");
    EXPECT_EQ(co_await with_timeout(forever, request_or_none), "outer");
    EXPECT_EQ(co_await spawn(cpu, request_or_none), "none");
    co_await with_scope([&](scope& children) -> task<> {
      children.spawn(cpu, [] { EXPECT_EQ(request_or_none(), "outer"); });
      co_await request_name.with("inner", [&] { children.spawn([] { EXPECT_EQ(request_or_none(), "inner"); }); });
    });
    EXPECT_EQ(request_name->size(), 5);
  }));
  EXPECT_THAT([] { return *request_name; }, throws_with<std::logic_error>("no value"));
}

TEST_F(task_locals, arms_bind_apart_from_one_another) {
  const auto read_later = []() -> task<std::string> {
    co_await sleep_for(1ms);
    co_return request_or_none() + (witness_held.get() != nullptr ? "+" : "");
  };
  const auto arms = [&] {
    return when_all(request_name.with("a", read_later), read_later, request_name.with("b", read_later));
  };
  EXPECT_EQ(block_on(cpu, arms), std::tuple("a", "none", "b"));
  EXPECT_EQ(block_on(cpu, witness_held.with(nullptr, request_name.with("c", arms))), std::tuple("a+", "c+", "b+"));
}

TEST_F(task_locals, a_value_lives_as_long_as_work_that_was_abandoned) {
  const auto witness = std::make_shared<int>(5);
  event release{watched};
  std::atomic<int> seen = 0;
  const auto straggler = [&]() -> task<> {
    co_await shield(release.wait());
    seen = **witness_held;
  };
  auto caller = begin(witness_held.with(witness, on(cpu, straggler, {.abandon_on_cancel = true})));
  caller.cancel();
  EXPECT_THROW(caller.get(), task_cancelled);
  release.set();
  EXPECT_TRUE(eventually([&] { return seen == 5 && witness.use_count() == 1; }));
}

TEST_F(task_locals, each_task_has_an_id_of_its_own_which_its_arms_share) {
  std::set<std::uint64_t> ids{this_task::id()};
  for (int i = 0; i < 200; ++i) {
    ids.insert(block_on(cpu, []() -> task<std::uint64_t> {
      const auto [first, second] = co_await when_all(this_task::id, with_timeout(forever, this_task::id));
      co_await yield();
      EXPECT_EQ(first, second);
      EXPECT_EQ(first, this_task::id());
      co_return first;
    }));
  }
  EXPECT_EQ(ids.size(), 201);
  EXPECT_EQ(*ids.begin(), 0);
}

TEST_F(task_locals, a_task_ref_is_current_in_its_task_and_its_arms_alone) {
  const task_ref ended = run([this]() -> task<task_ref> {
    const task_ref self = task_ref::current();
    const auto is_current = [&] { return self.is_current(); };
    EXPECT_EQ(co_await when_all(is_current, spawn(io, is_current)), std::tuple(true, false));
    EXPECT_TRUE(is_current());
    co_return self;
  });
  EXPECT_FALSE(ended.is_current());
}

}  // namespace
}  // namespace heddle::testing
