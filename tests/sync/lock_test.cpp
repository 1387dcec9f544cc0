#include <memory>

#include "sync/fixture.hpp"

namespace heddle::testing {
namespace {

using locks = two_executors;

TEST_F(locks, a_mutex_excludes_across_awaits_and_executors) {
  mutex lock;
  int total = 0;
  const auto add = [&]() -> task<> {
    for (int i = 0; i < 500; ++i) {
      const auto guard = co_await lock.lock();
      const int seen = total;
      if (i % 16 == 0) co_await yield();
      total = seen + 1;
    }
  };
  std::vector<join_handle<>> adders;
  for (int i = 0; i < 12; ++i) {
    adders.push_back(spawn(i % 2 == 0 ? executor{io} : executor{cpu}, add, {.priority = static_cast<priority>(i % 3)}));
  }
  for (auto& each : adders) each.get();
  EXPECT_EQ(total, 12 * 500);
}

TEST_F(locks, mutex_waiters_are_served_in_order_and_a_cancelled_one_is_skipped) {
  mutex lock{watched};
  auto held = lock.try_lock();
  EXPECT_FALSE(lock.try_lock());
  std::vector<int> order;
  std::vector<join_handle<>> waiters;
  for (int i = 0; i < 4; ++i) {
    waiters.push_back(begin([&, i]() -> task<> {
      const auto guard = co_await lock.lock();
      order.push_back(i);
    }));
  }
  waiters[1].cancel();
  EXPECT_THROW(waiters[1].get(), task_cancelled);
  held.unlock();
  waiters[3].get();
  EXPECT_THAT(order, ElementsAre(0, 2, 3));
}

TEST_F(locks, a_task_that_keeps_relocking_starves_nobody) {
  mutex lock;
  int rounds = 0;
  const auto hog = [&]() -> task<> {
    for (;; ++rounds) {
      const auto guard = co_await lock.lock();
      co_await yield();
    }
  };
  const auto modest = [&]() -> task<int> {
    const auto guard = co_await lock.lock();
    co_return rounds;
  };
  EXPECT_LE(*std::get<1>(run(when_any(hog, modest))), 4);
}

TEST_F(locks, a_waiter_that_is_cancelled_as_it_is_woken_passes_the_turn_on) {
  for (const bool is_taken_meanwhile : {false, true}) {
    mutex lock{watched};
    auto held = lock.try_lock();
    auto first = begin([&]() -> task<> { static_cast<void>(co_await lock.lock()); });
    auto second = begin(lock.lock());
    blocker pause{io};
    held.unlock();
    if (is_taken_meanwhile) held = lock.try_lock();
    first.cancel();
    pause.release();
    static_cast<void>(run(as_result(std::move(first))));
    held.unlock();
    EXPECT_TRUE(second.get());
  }
}

TEST_F(locks, locking_a_mutex_again_is_diagnosed) {
  mutex lock;
  const auto twice = [&](bool is_timed) -> task<> {
    const auto guard = co_await lock.lock();
    EXPECT_EQ(lock.holder(), this_task::id());
    if (is_timed) static_cast<void>(co_await with_timeout(forever, lock.lock()));
    static_cast<void>(co_await lock.lock());
  };
  EXPECT_THAT([&] { run(twice(false)); }, throws_with<std::logic_error>("already holds"));
  EXPECT_THAT([&] { run(twice(true)); }, throws_with<std::logic_error>("already holds"));
  EXPECT_EQ(lock.holder(), 0);
}

TEST_F(locks, a_task_may_wait_for_a_guard_that_it_gave_away_or_a_sibling_holds) {
  mutex lock;
  const auto hold = [&]() -> task<> {
    const auto guard = co_await lock.lock();
    co_await sleep_for(1ms);
  };
  EXPECT_TRUE(run([&]() -> task<mutex::guard> {
    co_await when_all(hold, hold);
    auto guard = co_await lock.lock();
    spawn(io, [given = std::move(guard)] {});
    co_return co_await lock.lock();
  }));
}

/// How many of 20 normal handlers, queued after a low holder was, run before a high waiter gets the lock.
int normal_runs_before_high_waiter(const executor& io, auto hold_lock, auto take_lock) {
  event is_held;
  event go_on;
  int normal_runs = 0;
  const auto hold = [&]() -> task<> {
    const auto guard = co_await hold_lock();
    is_held.set();
    co_await go_on.wait();
    for (int i = 0; i < 3; ++i) co_await with_timeout(forever, yield());
  };
  auto holder = spawn(io, hold, {.priority = priority::low});
  block_on(io, is_held.wait());
  const auto take = [&]() -> task<int> {
    go_on.set();
    for (int i = 0; i < 20; ++i) io.post([&] { ++normal_runs; });
    const auto guard = co_await take_lock();
    co_return normal_runs;
  };
  const int seen = block_on(io, take, {.priority = priority::high});
  holder.get();
  block_on(io, yield());  // Behind the loop's own posts, which one from outside may overtake.
  return seen;
}

TEST_F(locks, a_low_holder_does_not_keep_a_high_waiter_behind_normal_work) {
  mutex lock;
  shared_mutex shared;
  const auto plain = [&] { return lock.lock(); };
  const auto timed = [&] { return with_timeout(forever, lock.lock()); };
  EXPECT_LE(normal_runs_before_high_waiter(io, plain, plain), 1);
  EXPECT_LE(normal_runs_before_high_waiter(io, timed, timed), 1);
  EXPECT_LE(normal_runs_before_high_waiter(io, [&] { return shared.lock_shared(); }, [&] { return shared.lock(); }), 1);
}

TEST_F(locks, lent_priority_ends_with_the_wait_and_with_the_hold) {
  mutex lock{watched};
  const auto hold = [&]() -> task<> {
    auto guard = co_await lock.lock();
    for (const bool gives_up : {true, false}) {
      auto waiter = spawn(cpu, lock.lock(), {.priority = priority::high});
      while (this_task::effective_priority() != priority::high) co_await sleep_for(100us);
      EXPECT_EQ(co_await on(cpu, [] { return current_priority(); }), priority::high);
      gives_up ? waiter.cancel() : guard.unlock();
      static_cast<void>(co_await as_result(std::move(waiter)));
      EXPECT_EQ(this_task::effective_priority(), priority::low);
    }
  };
  block_on(io, hold, {.priority = priority::low});
}

TEST_F(locks, readers_share_and_a_waiting_writer_keeps_later_readers_out) {
  shared_mutex lock{watched};
  auto first = lock.try_lock_shared();
  EXPECT_TRUE(lock.try_lock_shared());
  EXPECT_FALSE(lock.try_lock());
  auto writer = begin(lock.lock());
  auto reader = begin(lock.lock_shared());
  first.unlock();
  auto writing = writer.get();
  EXPECT_EQ(waiting(), 1);
  writing.unlock();
  EXPECT_TRUE(reader.get());
}

TEST_F(locks, a_cancelled_writer_lets_the_readers_behind_it_in) {
  shared_mutex lock{watched};
  const auto first = lock.try_lock_shared();
  auto writer = begin(lock.lock());
  auto reader = begin(lock.lock_shared());
  writer.cancel();
  EXPECT_TRUE(reader.get());
  EXPECT_THROW(static_cast<void>(writer.get()), task_cancelled);
}

TEST_F(locks, upgrading_a_shared_lock_is_diagnosed) {
  shared_mutex lock;
  const auto upgrade = [&]() -> task<> {
    const auto reading = co_await lock.lock_shared();
    static_cast<void>(co_await lock.lock());
  };
  EXPECT_THAT([&] { run(upgrade); }, throws_with<std::logic_error>("already holds"));
  EXPECT_TRUE(lock.try_lock());
}

TEST_F(locks, a_waiter_that_is_overtaken_has_one_wait_in_the_statistics) {
  mutex lock{"test.overtaken"};
  const wait_stats before = waits_on("test.overtaken");
  mutex::guard held = lock.try_lock();
  auto waiter = spawn(io, lock.lock());
  quiesce(io);
  blocker kept_from_trying{io};
  held.unlock();
  held = lock.try_lock();
  kept_from_trying.release();
  quiesce(io);
  EXPECT_EQ(waits_on("test.overtaken").waiting, 1);
  held.unlock();
  EXPECT_TRUE(waiter.get());
  EXPECT_EQ(waits_on("test.overtaken").count, before.count + 1);
  EXPECT_EQ(waits_on("test.overtaken").waiting, 0);
}

TEST_F(locks, a_large_request_is_not_overtaken_unless_it_is_cancelled) {
  semaphore stock{4, watched};
  auto some = stock.try_acquire(3);
  auto large = begin(stock.acquire(4));
  auto small = begin(stock.acquire(1));
  EXPECT_FALSE(stock.try_acquire(1));
  large.cancel();
  EXPECT_EQ(small.get().count(), 1);
  EXPECT_THROW(static_cast<void>(large.get()), task_cancelled);
  auto again = begin(stock.acquire(4));
  some.release();
  EXPECT_EQ(again.get().count(), 4);
}

TEST_F(locks, permits_move_split_and_can_be_forgotten) {
  semaphore stock{5};
  auto all = run(stock.acquire(5));
  all.split(1).forget();
  block_on(cpu, [part = all.split(2)] {});
  EXPECT_EQ(stock.available(), 2);
  EXPECT_THROW(static_cast<void>(all.split(3)), std::invalid_argument);
  all = {};
  stock.release(3);
  EXPECT_EQ(stock.available(), 7);
  EXPECT_THROW(static_cast<void>(stock.acquire(static_cast<std::size_t>(-2))), std::invalid_argument);
}

TEST_F(locks, a_condition_variable_hands_work_over) {
  mutex lock;
  condition_variable changed;
  int turn = 0;
  const auto player = [&](int side) -> task<> {
    for (int i = 0; i < 300; ++i) {
      auto guard = co_await lock.lock();
      co_await changed.wait(guard, [&] { return turn % 3 == side; });
      ++turn;
      changed.notify_all();
    }
  };
  run(when_all(player(0), on(cpu, player(1)), on(cpu, player(2))));
  EXPECT_EQ(turn, 900);
}

TEST_F(locks, a_cancelled_condition_wait_locks_again_and_uses_no_notification) {
  mutex lock;
  condition_variable changed{watched};
  const auto wait = [&](time_span limit) -> task<bool> {
    auto guard = co_await lock.lock();
    const auto waited = co_await as_result(with_timeout(limit, changed.wait(guard)));
    EXPECT_TRUE(guard);
    EXPECT_FALSE(lock.try_lock());
    co_return waited.has_value();
  };
  EXPECT_FALSE(run(wait(1ms)));
  auto first = begin(wait(forever));
  auto second = begin(wait(forever));
  first.cancel();
  EXPECT_THROW(first.get(), task_cancelled);
  changed.notify_one();
  EXPECT_TRUE(second.get());
  mutex::guard none;
  EXPECT_THROW(run(changed.wait(none)), std::logic_error);
}

TEST_F(locks, a_latch_opens_at_zero_and_its_waiter_may_destroy_it) {
  for (int round = 0; round < 200; ++round) {
    run([&]() -> task<> {
      const auto done = std::make_unique<latch>(3);
      for (int i = 0; i < 3; ++i) cpu.post([counted = done.get()] { counted->count_down(); });
      co_await done->wait();
      EXPECT_THROW(done->count_down(), std::logic_error);
    });
  }
  EXPECT_TRUE(latch{0}.is_open());
}

TEST_F(locks, destroying_a_primitive_under_its_waiter_is_named) {
  auto stock = std::make_unique<semaphore>(0, watched);
  auto waiter = begin(stock->acquire());
  stock.reset();
  EXPECT_THAT([&] { return waiter.get(); }, throws_with<std::logic_error>("was destroyed"));
}

}  // namespace
}  // namespace heddle::testing
