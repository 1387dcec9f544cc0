#include <cstddef>
#include <utility>

#include "random/impatience.hpp"

namespace heddle::random_programs {
namespace {

// The order in which locks are taken: the two mutexes, the table, the stock.
constexpr std::size_t table_rank = 2;
constexpr std::size_t stock_rank = 3;
constexpr std::size_t lock_count = 4;

task<> hold_mutex(place& here, std::size_t rank, std::size_t rounds, task<> (*inside)(place&)) {
  mutex& wanted = here.shared->mutexes.at(rank);
  int& holders = here.shared->mutex_holders.at(rank);
  for (; rounds != 0; --rounds) {
    mutex::guard held;
    if (here.luck.one_in(6)) {
      held = co_await impatiently<mutex::guard>(here.luck.split(), [&] { return wanted.lock(); });
    } else {
      if (here.luck.one_in(6)) held = wanted.try_lock();
      if (!held) held = co_await wanted.lock();
    }
    const presence self{holders};
    here.expect(holders == 1, "a mutex has two holders");
    here.expect_home();
    if (rounds == 1 || here.luck.one_in(4)) co_await inside(here);
  }
}

task<> hold_table(place& here, task<> (*inside)(place&)) {
  world& shared = *here.shared;
  const bool writes = here.luck.one_in(2);
  const auto held = co_await impatiently<shared_mutex::guard>(
      here.luck.split(), [&] { return writes ? shared.table.lock() : shared.table.lock_shared(); });
  here.expect(shared.table_writers == 0, "a shared_mutex was had beside its writer");
  if (writes) {
    here.expect(shared.table_readers.load(unordered) == 0, "a shared_mutex has a writer beside its readers");
    const presence self{shared.table_writers};
    co_await inside(here);
  } else {
    const presence self{shared.table_readers};
    co_await inside(here);
  }
}

task<> hold_units(place& here, task<> (*inside)(place&)) {
  world& shared = *here.shared;
  const std::size_t units = here.luck.between(1, world::semaphore_units);
  const auto held =
      co_await impatiently<semaphore::permit>(here.luck.split(), [&] { return shared.stock.acquire(units); });
  const presence self{shared.units_taken, static_cast<int>(units)};
  here.expect(std::cmp_less_equal(shared.units_taken.load(unordered), world::semaphore_units),
              "a semaphore gave more than it has");
  co_await inside(here);
}

task<> hold(place here, std::size_t rank, std::size_t mutex_rounds, task<> (*inside)(place&)) {
  here.first_lock = rank + 1;
  here.may_hang = false;  // Whatever is to cancel it may be waiting for this lock.
  if (rank == table_rank) {
    co_await hold_table(here, inside);
  } else if (rank == stock_rank) {
    co_await hold_units(here, inside);
  } else {
    co_await hold_mutex(here, rank, mutex_rounds, inside);
  }
}

task<> one_step(place& here) { co_await any_step(here.next()); }
task<> one_yield(place& /*here*/) { co_await yield(); }

struct turnstile {
  mutex lock;
  condition_variable moved;
  std::size_t turn = 0;
};

task<> take_every(place here, turnstile& gate, std::size_t first, std::size_t stride, std::size_t end) {
  for (std::size_t mine = first; mine < end; mine += stride) {
    auto held = co_await gate.lock.lock();
    try {
      co_await with_timeout(here.luck.moment(), gate.moved.wait(held, [&] { return gate.turn == mine; }));
    } catch (const timed_out&) {
      here.expect(static_cast<bool>(held), "a cancelled wait did not lock again");
    }
    while (gate.turn != mine) co_await gate.moved.wait(held);
    here.expect_home();
    ++gate.turn;
    gate.moved.notify_all();
  }
}

}  // namespace

task<> holding_a_lock(place& here) {
  if (here.first_lock == lock_count) co_return;
  place holder = here;
  holder.luck = here.luck.split();
  co_await hold(std::move(holder), here.luck.between(here.first_lock, lock_count - 1), 1, one_step);
}

task<> contend(place& here) {
  if (here.first_lock == lock_count) co_return;
  const std::size_t rank = here.luck.between(here.first_lock, lock_count - 1);
  crew rivals{here};
  for (std::size_t left = here.luck.between(2, 5); left != 0; --left) {
    rivals.add([&](const place& there) { return hold(there, rank, here.luck.between(1, 40), one_yield); });
  }
  co_await rivals.run();
}

task<> take_turns(place& here) {
  turnstile gate;
  const std::size_t players = here.luck.between(2, 3);
  const std::size_t turns = here.luck.between(2, 9);
  crew parties{here};
  for (std::size_t first = 0; first < players; ++first) {
    parties.add([&](const place& there) { return take_every(there, gate, first, players, turns); });
  }
  co_await parties.run();
  here.expect(gate.turn == turns, "a turn was missed");
}

}  // namespace heddle::random_programs
