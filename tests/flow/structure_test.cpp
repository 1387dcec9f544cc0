#include <memory>
#include <stop_token>

#include "support/executors_fixture.hpp"

namespace heddle::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// A base, so that it outlives the executors.
struct task_progress {
  std::atomic<int> unwound = 0;
  std::atomic<bool> has_begun = false;
};

/// Structure means the same on every kind of executor.
class structure : protected task_progress, public executors_fixture, public ::testing::WithParamInterface<std::string> {
 protected:
  structure() {
    if (GetParam() == "blocking_pool") where = threads;
    if (GetParam().starts_with("pool")) where = cpu;
    if (GetParam() == "pool_of_one") cpu.resize(1);
  }

  /// Starts `work`, and cancels it once it has set `has_begun`.
  template <class Work>
  auto cancel_once_begun(Work&& work) {
    auto handle = begin_until(std::forward<Work>(work), [&] { return has_begun.load(); });
    handle.cancel();
    return handle.get();
  }

  task<int> begin_and_hang() {
    has_begun = true;
    return hang(unwound);
  }

  blocking_pool threads{"threads", {.max_threads = 3}};
};

INSTANTIATE_TEST_SUITE_P(on, structure, ::testing::Values("loop", "blocking_pool", "pool", "pool_of_one"),
                         [](const auto& test) { return test.param; });

TEST_P(structure, when_all_gives_results_in_argument_order) {
  const auto [slow, nothing, quick, moved] =
      run(when_all(after(2ms, 1), sleep_for(1ms), ready(3), [] { return std::make_unique<int>(4); }));
  EXPECT_EQ(slow, 1);
  EXPECT_EQ(nothing, std::monostate{});
  EXPECT_EQ(quick, 3);
  EXPECT_EQ(*moved, 4);
}

TEST_P(structure, when_all_takes_a_vector) {
  std::vector<task<int>> some;
  for (int i = 0; i < 4; ++i) some.push_back(i % 2 == 0 ? after(1ms, i) : ready(i));
  EXPECT_THAT(run(when_all(std::move(some))), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(run(when_all(std::vector<task<int>>{})), IsEmpty());
  std::vector<task<>> sleeps;
  for (int i = 0; i < 1000; ++i) sleeps.emplace_back(sleep_for(1ms));
  EXPECT_NO_THROW(run(when_all(std::move(sleeps))));
}

TEST_P(structure, an_arm_lets_go_of_its_parameters_when_it_ends) {
  std::atomic<int> freed = 0;
  const auto holder = [](on_exit) -> task<> { co_await yield(); };
  const auto watcher = [&]() -> task<> {
    while (freed == 0) co_await yield();
  };
  run(when_all(holder(on_exit{freed}), watcher));
  EXPECT_EQ(freed, 1);
}

TEST_P(structure, a_failure_cancels_the_siblings_and_waits_for_them) {
  EXPECT_THROW(run(when_all(hang(unwound), fail_after(1ms), hang(unwound))), test_error);
  EXPECT_EQ(unwound, 2);
  EXPECT_THROW(run(when_any([]() -> int { throw test_error{}; }, hang(unwound))), test_error);
  EXPECT_EQ(unwound, 3);
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_P(structure, a_second_failure_is_reported) {
  const auto fails_late = [&]() -> task<> {
    try {
      co_await sleep_for(forever);
    } catch (const cancelled&) {
      throw test_error{"second"};
    }
  };
  EXPECT_THAT([&] { run(when_all(fails_late, fail_after(0s, "first"))); }, throws_with<test_error>("first"));
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("second")));
}

TEST_P(structure, as_result_around_each_arm_keeps_the_other_results) {
  const auto [good, bad] = run(when_all(as_result(after(2ms, 1)), as_result(fail_after(0s))));
  EXPECT_EQ(*good, 1);
  ASSERT_FALSE(bad);
  EXPECT_EQ(message_of(bad.error()), "test error");
  EXPECT_THROW(static_cast<void>(bad.value()), test_error);
}

TEST_P(structure, as_result_lets_cancellation_through) {
  const auto retry = [&]() -> task<> {
    while (!co_await as_result(begin_and_hang())) {
    }
  };
  EXPECT_THROW(cancel_once_begun(retry), task_cancelled);
}

TEST_P(structure, a_cancelled_loop_ends_even_if_its_work_never_waits) {
  const auto fail = []() -> int { throw test_error{}; };
  const auto expect_to_end = [&](auto make) {
    const auto repeat = [&]() -> task<> {
      while (true) static_cast<void>(co_await make());
    };
    EXPECT_THROW(run(with_timeout(1ms, repeat)), timed_out);
  };
  expect_to_end([&] { return as_result(fail); });
  expect_to_end([&] { return as_result(with_timeout(forever, fail)); });
  expect_to_end([&] { return as_result(finally(fail, sleep_for(100us))); });
  expect_to_end([] { return with_timeout(forever, ready(1)); });
  expect_to_end([] { return as_result([] {}); });
  expect_to_end([] {
    compute_for(2ms);
    return ready(1);
  });
}

TEST_P(structure, when_any_cancels_the_losers_and_keeps_every_result) {
  const auto [lost, won, slept] = run(when_any(hang(unwound), after(1ms, 2), sleep_for(forever)));
  EXPECT_EQ(lost, std::nullopt);
  EXPECT_EQ(won, 2);
  EXPECT_FALSE(slept);
  EXPECT_EQ(unwound, 1);

  const auto [first, late] = run(when_any(ready(1), shield(after(1ms, 2))));
  EXPECT_EQ(first, 1);
  EXPECT_EQ(late, 2);
}

TEST_P(structure, when_any_takes_a_vector_that_is_not_empty) {
  std::vector<task<int>> some;
  some.push_back(hang(unwound));
  some.push_back(after(1ms, 5));
  EXPECT_THAT(run(when_any(std::move(some))), ElementsAre(std::nullopt, 5));
  EXPECT_THROW(static_cast<void>(when_any(std::vector<task<int>>{})), std::logic_error);
}

TEST_P(structure, cancellation_reaches_nested_children) {
  const auto nest = [&]() -> task<> {
    co_await when_all(hang(unwound), when_any(hang(unwound), with_timeout(forever, [&] { return begin_and_hang(); })));
  };
  EXPECT_THROW(cancel_once_begun(nest), task_cancelled);
  EXPECT_EQ(unwound, 3);
}

task<int> nest_timeouts(int depth, task<int> innermost) {
  if (depth == 0) co_return co_await innermost;
  co_return co_await with_timeout(forever, nest_timeouts(depth - 1, std::move(innermost)));
}

TEST_P(structure, cancelling_deeply_nested_children_uses_bounded_stack) {
  const auto innermost = [&]() -> task<int> { co_return co_await begin_and_hang(); };
  EXPECT_THROW(cancel_once_begun(nest_timeouts(20'000, innermost())), task_cancelled);
  EXPECT_EQ(unwound, 1);
}

TEST_P(structure, a_timeout_cancels_and_waits) {
  EXPECT_THROW(run(with_timeout(1ms, hang(unwound))), timed_out);
  EXPECT_THROW(run(with_timeout(-1s, hang(unwound))), timed_out);
  EXPECT_THROW(run(with_deadline(clock::now() + 1ms, hang(unwound))), timed_out);
  EXPECT_EQ(unwound, 3);
}

TEST_P(structure, a_timeout_returns_a_result_made_late) { EXPECT_EQ(run(with_timeout(1ms, shield(after(5ms, 6)))), 6); }

TEST_P(structure, an_error_under_a_long_timeout_comes_at_once_as_its_own_type) {
  EXPECT_THROW(run(with_timeout(forever, fail_after(0s))), test_error);
}

TEST_P(structure, an_outer_timeout_is_not_mistaken_for_an_inner_one) {
  bool has_caught_inner = false;
  const auto inner = [&]() -> task<> {
    try {
      co_await with_timeout(forever, hang(unwound));
    } catch (const timed_out&) {
      has_caught_inner = true;
    }
  };
  EXPECT_THROW(run(with_timeout(1ms, inner)), timed_out);
  EXPECT_FALSE(has_caught_inner);
}

TEST_P(structure, the_timeout_of_one_operation_touches_no_later_wait_and_works_in_a_shield) {
  event never;
  event go;
  const auto time_out_and_go_on = [&]() -> task<> {
    has_begun = true;
    co_await go.wait();
    EXPECT_THROW(co_await with_timeout(1ms, never.wait()), timed_out);
    EXPECT_FALSE(is_cancelled());
    co_await sleep_for(1ms);
    co_await with_timeout(-1s, go.wait());
    ++unwound;
  };
  auto handle = begin_until(shield(time_out_and_go_on), [&] { return has_begun.load(); });
  handle.cancel();
  go.set();
  handle.get();
  EXPECT_EQ(unwound, 1);
}

TEST_P(structure, the_cancellation_of_a_timed_operation_is_no_timeout) {
  event never;
  const auto wait = [&]() -> task<> {
    has_begun = true;
    co_await with_timeout(forever, never.wait());
  };
  EXPECT_THROW(cancel_once_begun(wait), task_cancelled);
}

TEST_P(structure, an_operation_that_ends_after_its_timeout_sees_a_cancellation_and_may_still_give_a_result) {
  struct stubborn final : operation {
    explicit stubborn(bool gives_up) noexcept : gives_up{gives_up} {}
    static bool start() noexcept { return false; }
    bool withdraw() noexcept override { return complete(), false; }
    [[nodiscard]] bool result() const { return gives_up ? throw cancelled{} : is_cancelled(); }
    bool gives_up;
  };
  EXPECT_TRUE(run(with_timeout(1ms, stubborn{false})));
  EXPECT_THROW(run(with_timeout(1ms, stubborn{true})), timed_out);
}

TEST_P(structure, a_shield_holds_cancellation_back_but_not_its_own_timeouts) {
  event go;
  int reached = 0;
  auto handle = spawn(where, [&]() -> task<> {
    has_begun = true;
    co_await shield([&]() -> task<> {
      co_await go.wait();
      EXPECT_FALSE(co_await as_result(with_timeout(1ms, hang(unwound))));
      reached = std::get<0>(co_await when_all(after(1ms, 1)));
    });
    co_await yield();
    reached = 2;
  });
  ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
  handle.cancel();
  go.set();
  EXPECT_THROW(handle.get(), task_cancelled);
  EXPECT_EQ(reached, 1);
}

TEST_P(structure, finally_cleans_up_however_the_work_ends) {
  int cleaned = 0;
  const auto cleanup = [&]() -> task<> {
    co_await sleep_for(1ms);
    ++cleaned;
  };
  EXPECT_EQ(run(finally(ready(1), cleanup)), 1);
  EXPECT_THROW(run(finally(fail_after(0s), cleanup)), test_error);
  EXPECT_THROW(cancel_once_begun(finally([&] { return begin_and_hang(); }, cleanup)), task_cancelled);
  EXPECT_EQ(cleaned, 3);
}

TEST_P(structure, a_failing_clean_up_is_never_silent) {
  EXPECT_THAT([&] { run(finally(ready(1), fail_after(0s, "alone"))); }, throws_with<test_error>("alone"));
  EXPECT_THAT([&] { run(finally(fail_after(0s, "work"), fail_after(0s, "too"))); }, throws_with<test_error>("work"));
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("too")));
}

TEST_P(structure, a_scope_ends_after_its_children_and_theirs) {
  std::atomic<int> done = 0;
  std::atomic<int> freed = 0;
  const int answer = run(with_scope([&](scope& children) -> task<int> {
    children.keep<on_exit>(freed);
    for (int i = 0; i < 10; ++i) {
      children.spawn([&]() -> task<> {
        co_await sleep_for(1ms);
        children.spawn(io, [&] { done += freed == 0 && io.is_current() ? 1 : 0; });
      });
    }
    co_return 4;
  }));
  EXPECT_EQ(answer, 4);
  EXPECT_EQ(done, 10);
  EXPECT_EQ(freed, 1);
}

TEST_P(structure, a_failing_child_cancels_the_body_and_the_other_children) {
  const auto body = [&](scope& children) -> task<> {
    children.spawn(hang(unwound));
    children.spawn(fail_after(1ms));
    co_await hang(unwound);
  };
  EXPECT_THROW(run(with_scope(body)), test_error);
  EXPECT_EQ(unwound, 2);
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_P(structure, a_failing_body_cancels_the_children) {
  const auto body = [&](scope& children) -> task<> {
    children.spawn(hang(unwound));
    co_await fail_after(0s);
  };
  EXPECT_THROW(run(with_scope(body)), test_error);
  EXPECT_EQ(unwound, 1);
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_P(structure, cancelling_the_parent_or_the_scope_reaches_the_children) {
  EXPECT_THROW(
      cancel_once_begun(with_scope([&](scope& children) { children.spawn([&] { return begin_and_hang(); }); })),
      task_cancelled);
  run(with_scope([&](scope& children) {
    children.spawn(hang(unwound));
    children.cancel();
    children.spawn(hang(unwound));
  }));
  EXPECT_EQ(unwound, 3);
}

TEST_P(structure, a_scope_child_that_is_refused_fails_the_scope) {
  loop stopped{"stopped"};
  stopped.stop();
  EXPECT_THROW(run(with_scope([&](scope& children) { children.spawn(stopped, ready(1)); })), executor_stopped);
}

TEST_P(structure, shielded_clean_up_may_do_anything_while_the_executor_stops) {
  std::atomic<int> steps = 0;
  const auto step = [&]() -> task<> {
    co_await sleep_for(1ms);
    ++steps;
  };
  const auto cleanup = [&]() -> task<> {
    co_await step();
    co_await with_timeout(forever, on(where, step));
    co_await with_scope([&](scope& children) { children.spawn(step); });
    co_await on(default_blocking_pool(), [&] { return on(where, step); });
    EXPECT_TRUE(where.post([&] { ++steps; }));
  };
  auto handle = spawn(where, finally([&] { return begin_and_hang(); }, cleanup));
  ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
  io.stop();
  threads.stop();
  cpu.stop();
  EXPECT_EQ(steps, 5);
  EXPECT_THROW(handle.get(), task_cancelled);
}

TEST_P(structure, an_arm_that_polls_for_cancellation_may_throw_it) {
  const auto poll = [&] {
    has_begun = true;
    while (!is_cancelled()) std::this_thread::yield();
    throw cancelled{};
  };
  EXPECT_THROW(static_cast<void>(cancel_once_begun(as_result(with_timeout(forever, poll)))), task_cancelled);
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_P(structure, a_stop_callback_may_use_the_scope_that_stops_it) {
  std::atomic<bool> has_followed = false;
  const blocking_pool disk{"disk"};
  EXPECT_THROW(cancel_once_begun(with_scope([&](scope& children) {
                 children.spawn(disk, [&](const std::stop_token& stop) {
                   const std::stop_callback follow{stop, [&] { children.spawn([&] { has_followed = true; }); }};
                   has_begun = true;
                   EXPECT_TRUE(eventually([&] { return has_followed.load(); }));
                   throw cancelled{};
                 });
               })),
               task_cancelled);
}

}  // namespace
}  // namespace heddle::testing
