#include <array>
#include <coroutine>
#include <memory>
#include <stop_token>

#include "core/slabs.hpp"
#include "support/support.hpp"

namespace heddle::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct tasks : ::testing::Test {
  error_log errors;
  loop io{"io"};
};

TEST_F(tasks, every_kind_of_work_gives_its_result) {
  EXPECT_EQ(block_on(io, ready(1)), 1);
  EXPECT_EQ(block_on(io, [] { return 2; }), 2);
  EXPECT_EQ(block_on(io, [] { return ready(3); }), 3);
  EXPECT_EQ(block_on(io, with_timeout(1h, ready(4))), 4);
  EXPECT_EQ(*block_on(io, [value = std::make_unique<int>(5)]() mutable { return std::move(value); }), 5);
  EXPECT_FALSE(block_on(io, [](const std::stop_token& stop) { return stop.stop_requested(); }));
}

TEST_F(tasks, a_task_can_give_a_reference_or_an_over_aligned_value) {
  int target = 0;
  EXPECT_EQ(&block_on(io, [&]() -> task<int&> { co_return target; }), &target);
  struct alignas(128) wide {
    int value;
  };
  EXPECT_EQ(block_on(io, [] { return wide{7}; }).value, 7);
}

TEST_F(tasks, a_task_that_is_dropped_never_runs_and_frees_its_parameters) {
  std::atomic<int> freed = 0;
  bool has_run = false;
  static_cast<void>([](on_exit, bool& flag) -> task<> {
    flag = true;
    co_return;
  }(on_exit{freed}, has_run));
  EXPECT_FALSE(has_run);
  EXPECT_EQ(freed, 1);
}

TEST_F(tasks, awaiting_a_task_twice_is_named) {
  const auto twice = []() -> task<> {
    task<int> once = ready(1);
    co_await once;
    co_await once;
  };
  EXPECT_THAT([&] { block_on(io, twice); }, throws_with<std::logic_error>("runs once"));
}

TEST_F(tasks, a_million_ready_awaits_use_bounded_stack) {
  const auto sum = []() -> task<int> {
    int total = 0;
    for (int i = 0; i < 1'000'000; ++i) total += co_await ready(1);
    co_return total;
  };
  EXPECT_EQ(block_on(io, sum), 1'000'000);
}

task<int> descend(int depth) {
  if (depth == 0) co_return 0;
  co_return co_await descend(depth - 1) + 1;
}

TEST_F(tasks, deep_recursion_uses_bounded_stack) { EXPECT_EQ(block_on(io, descend(300'000)), 300'000); }

TEST_F(tasks, a_temporary_lambda_keeps_its_captures_across_a_sleep) {
  auto handle = spawn(io, [text = std::string(100, 'x')]() -> task<std::string> {
    co_await sleep_for(2ms);
    co_return text;
  });
  EXPECT_EQ(handle.get(), std::string(100, 'x'));
}

TEST_F(tasks, work_is_destroyed_when_it_ends_though_its_handle_lives_on) {
  std::atomic<int> freed = 0;
  auto handle = spawn(io, [note = on_exit{freed}]() -> task<int> { co_return 1; });
  EXPECT_EQ(handle.get(), 1);
  EXPECT_EQ(freed, 1);
  EXPECT_THAT([&] { handle.get(); }, throws_with<std::logic_error>("already been taken"));
}

TEST_F(tasks, an_exception_reaches_the_awaiter_as_its_own_type) {
  EXPECT_THROW(block_on(io, [&]() -> task<> { co_await spawn(io, fail_after(0s)); }), test_error);
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_F(tasks, an_exception_that_nobody_takes_is_reported_once) {
  spawn(io, fail_after(1ms, "dropped first"), {.name = "early"});
  ASSERT_TRUE(eventually([&] { return !errors.entries().empty(); }));
  {
    const auto late = spawn(io, fail_after(0s, "dropped after the stop"), {.name = "late"});
    ASSERT_TRUE(eventually([&] { return late.is_done(); }));
    io.stop();
  }
  EXPECT_THAT(errors.entries(), ElementsAre("io/early: dropped first", "io/late: dropped after the stop"));
  EXPECT_EQ(io.stats().errors, 2);
}

TEST_F(tasks, blocking_calls_refuse_to_block_a_loop) {
  EXPECT_THAT([&] { block_on(io, [&] { block_on(io, [] {}); }); }, throws_with<std::logic_error>("block_on would"));
  EXPECT_THAT([&] { block_on(io, [&] { spawn(io, [] {}).get(); }); }, throws_with<std::logic_error>("co_await"));
  EXPECT_EQ(block_on(io, blocking([&] { return block_on(io, ready(3)); })), 3);
}

TEST_F(tasks, a_task_cancelled_before_it_starts_never_runs) {
  blocker stuck{io};
  bool has_run = false;
  auto handle = spawn(io, [&] { has_run = true; });
  handle.cancel();
  stuck.release();
  EXPECT_THROW(handle.get(), task_cancelled);
  EXPECT_FALSE(has_run);
}

TEST_F(tasks, cancellation_stays_in_force) {
  std::atomic<int> throws = 0;
  auto handle = spawn(io, [&]() -> task<int> {
    for (int i = 0; i < 3; ++i) {
      try {
        co_await sleep_for(forever);
      } catch (const cancelled&) {
        ++throws;
      }
    }
    co_return is_cancelled() ? 9 : 0;
  });
  flush(io);
  handle.cancel();
  EXPECT_EQ(handle.get(), 9);
  EXPECT_EQ(throws, 3);
}

TEST_F(tasks, a_live_task_gets_task_cancelled_from_a_cancelled_one) {
  std::atomic<int> unwound = 0;
  const auto parent = [&]() -> task<> {
    auto child = spawn(io, hang(unwound));
    co_await yield();
    child.cancel();
    co_await child;
  };
  EXPECT_THROW(block_on(io, parent), task_cancelled);
  EXPECT_EQ(unwound, 1);
}

TEST_F(tasks, timing_out_on_a_handle_leaves_its_task_running) {
  event go;
  const auto parent = [&]() -> task<int> {
    auto child = spawn(io, [&]() -> task<int> {
      co_await go.wait();
      co_return 5;
    });
    EXPECT_FALSE(co_await as_result(with_timeout(1ms, child)));
    go.set();
    co_return co_await child;
  };
  EXPECT_EQ(block_on(io, parent), 5);
}

TEST_F(tasks, a_cancelled_task_that_never_waits_still_ends) {
  const auto spin = []() -> task<> {
    while (true) co_await ready(1);
  };
  EXPECT_THROW(block_on(io, with_timeout(1ms, spin)), timed_out);
}

TEST_F(tasks, a_task_that_keeps_catching_its_cancellation_is_reported_once) {
  const error_log errors;
  const auto swallow = [](int times) -> task<> {
    for (int caught = 0; caught < times;) {
      try {
        co_await sleep_for(1h);
      } catch (const std::exception&) {
        ++caught;
      }
    }
  };
  block_on(io, with_timeout(0s, swallow(1'000)));
  EXPECT_THAT(errors.entries(), ::testing::IsEmpty());
  block_on(io, with_timeout(0s, swallow(70'000)), {.name = "stubborn"});
  EXPECT_THAT(errors.entries(), ::testing::ElementsAre(::testing::HasSubstr("stubborn: heddle: this task keeps")));
}

TEST(frames, of_a_few_cache_lines_share_none) {
  for (const std::size_t size : {161, 200, 1000}) EXPECT_EQ(detail::block_size(detail::bin_index(size)) % 64, 0);
  for (std::size_t size = 1; size <= detail::large_block_limit; ++size) {
    ASSERT_GE(detail::block_size(detail::bin_index(size)), size);
  }
}

TEST_F(tasks, cancelling_from_another_thread_at_any_moment_has_one_outcome) {
  for (int round = 0; round < 3000; ++round) {
    event go;
    bool has_passed = false;
    auto handle = spawn(io, [&]() -> task<> {
      co_await go.wait();
      has_passed = true;
    });
    compute_for(round % 50 * 1us);
    if (round % 2 == 0) go.set();
    handle.cancel();
    go.set();
    try {
      handle.get();
      ASSERT_TRUE(has_passed);
    } catch (const task_cancelled&) {
      ASSERT_FALSE(has_passed);
    }
  }
}

TEST_F(tasks, tasks_that_are_always_ready_starve_nothing) {
  event set_already;
  set_already.set();
  bool is_over = false;
  const auto keep = [&](auto make) -> task<> {
    while (!is_over) co_await make();
  };
  block_on(io, when_all(keep([] { return ready(1); }), keep([&] { return set_already.wait(); }),
                        keep([] { return std::suspend_never{}; }), keep([] { return when_all(ready(1), ready(2)); }),
                        [&]() -> task<> {
                          co_await sleep_for(2ms);
                          io.post([&] { is_over = true; }, priority::low);
                        }));
  EXPECT_TRUE(is_over);
}

TEST_F(tasks, yield_lets_queued_work_run_first) {
  std::vector<int> order;
  block_on(io, [&]() -> task<> {
    io.post([&] { order.push_back(1); });
    co_await yield();
    order.push_back(2);
  });
  EXPECT_THAT(order, ElementsAre(1, 2));
}

/// Resumes its coroutine on a new thread, which may be before `await_suspend` has returned.
struct resume_elsewhere {
  bool await_ready() noexcept { return false; }
  void await_suspend(std::coroutine_handle<> frame) {
    *thread = std::thread{[frame] { frame.resume(); }};
  }
  int await_resume() noexcept { return 7; }
  std::thread* thread;
};

TEST_F(tasks, a_task_is_back_on_its_loop_after_a_foreign_awaitable) {
  for (int round = 0; round < 200; ++round) {
    std::thread foreign;
    EXPECT_TRUE(
        block_on(io, [&]() -> task<bool> { co_return co_await resume_elsewhere{&foreign} == 7 && io.is_current(); }));
    foreign.join();
  }
}

template <class Suspend>
struct foreign_with {
  bool await_ready() noexcept { return false; }
  auto await_suspend(std::coroutine_handle<> frame) { return suspend(frame); }
  std::unique_ptr<int> await_resume() { return std::make_unique<int>(1); }
  Suspend suspend;
};

struct has_operator {
  std::suspend_never operator co_await() const noexcept { return {}; }
};

TEST_F(tasks, every_form_of_foreign_awaiter_works) {
  const auto declines = [](std::coroutine_handle<>) { return false; };
  const auto transfers = [](std::coroutine_handle<> frame) { return frame; };
  const auto refuses = [](std::coroutine_handle<>) -> bool { throw test_error{}; };
  const auto all_forms = [&]() -> task<int> {
    co_await has_operator{};
    const int first = *co_await foreign_with<decltype(declines)>{declines};
    co_return first + *co_await foreign_with<decltype(transfers)>{transfers};
  };
  EXPECT_EQ(block_on(io, all_forms), 2);
  EXPECT_THROW(block_on(io, [&]() -> task<> { co_await foreign_with<decltype(refuses)>{refuses}; }), test_error);
}

TEST_F(tasks, on_runs_there_and_resumes_here) {
  const loop other{"other"};
  const auto hop = [&]() -> task<bool> {
    const bool was_there = co_await on(other, [&] { return other.is_current(); });
    co_return was_there&& io.is_current();
  };
  EXPECT_TRUE(block_on(io, hop));
  EXPECT_THROW(block_on(io, on(other, fail_after(0s))), test_error);
}

TEST_F(tasks, cancellation_reaches_through_on_and_waits) {
  const loop other{"other"};
  std::atomic<int> unwound = 0;
  auto handle = spawn(io, on(other, hang(unwound)));
  flush(io);
  flush(other);
  handle.cancel();
  EXPECT_THROW(handle.get(), task_cancelled);
  EXPECT_EQ(unwound, 1);
}

TEST_F(tasks, a_cancelled_on_that_has_not_started_does_not_wait_for_a_stuck_executor) {
  const loop other{"other"};
  blocker stuck{other};
  std::atomic<int> freed = 0;
  bool has_run = false;
  EXPECT_THROW(block_on(io, with_timeout(1ms, on(other, [&, note = on_exit{freed}] { has_run = true; }))), timed_out);
  EXPECT_EQ(freed, 1);
  stuck.release();
  flush(other);
  EXPECT_FALSE(has_run);
  EXPECT_EQ(other.stats().tasks_live, 0);
}

TEST_F(tasks, a_stopped_executor_refuses_tasks_by_name) {
  loop other{"other"};
  other.stop();
  EXPECT_THAT([&] { block_on(other, ready(1)); }, throws_with<executor_stopped>("\"other\""));
  EXPECT_THROW(block_on(io, on(other, ready(1))), executor_stopped);
  EXPECT_THAT(errors.entries(), IsEmpty());
  spawn(other, ready(1));
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("has stopped")));
}

TEST_F(tasks, frames_of_every_size_work) {
  const auto sized = []<std::size_t Size>() -> task<int> {
    std::array<char, Size> buffer{};
    buffer.back() = 1;
    co_await yield();
    co_return buffer.back() + buffer.front();
  };
  const auto [small, large, huge] =
      block_on(io, when_all(sized.operator()<900>(), sized.operator()<16'384>(), sized.operator()<100'000>()));
  EXPECT_EQ(small + large + huge, 3);
}

TEST_F(tasks, an_event_wakes_waiters_on_many_loops_and_may_die_at_once) {
  loop_pool loops{"waiters", 2};
  for (int round = 0; round < 300; ++round) {
    auto go = std::make_unique<event>();
    auto first = spawn(loops[0], go->wait());
    auto second = spawn(loops[1], go->wait());
    flush(loops[0]);
    flush(loops[1]);
    second.cancel();
    go->set();
    go.reset();
    EXPECT_NO_THROW(first.get());
    ASSERT_TRUE(eventually([&] { return second.is_done(); }));
  }
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_F(tasks, destroying_an_event_under_its_waiter_is_named) {
  auto go = std::make_unique<event>();
  auto waiting = spawn(io, go->wait());
  flush(io);
  go.reset();
  EXPECT_THAT([&] { waiting.get(); }, throws_with<std::logic_error>("must outlive its waiters"));
}

}  // namespace
}  // namespace heddle::testing
