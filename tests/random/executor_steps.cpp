// The childless steps that use only executors and time.
#include <memory>
#include <vector>

#include "random/step.hpp"

namespace heddle::random_programs {

task<> pause_briefly(place& here) {
  if (here.luck.one_in(2)) {
    for (std::size_t left = here.luck.below(4); left != 0; --left) co_await yield();
    co_return;
  }
  const clock::time_point due = clock::now() + here.luck.moment();
  co_await sleep_until(due);
  here.expect(clock::now() >= due, "a sleep ended early");
}

task<> hang_if_allowed(place& here) {
  if (!here.may_hang) co_return;
  if (here.luck.one_in(2)) {
    co_await sleep_for(std::chrono::hours::max());
  } else {
    event never;
    co_await never.wait();
  }
  here.expect(false, "an endless wait ended");
}

task<> fail_on_purpose(place& here) {
  co_await pause_briefly(here);
  const ledger::entry entry = here.shared->book.open("an exception");
  here.shared->book.promise(entry);
  throw planned_failure{entry};
}

task<> post_handlers(place& here) {
  const place there = here.detached();
  ledger& book = here.shared->book;
  const auto last_run = std::make_shared<std::size_t>(0);
  for (std::size_t number = 1, count = here.luck.between(1, 6); number <= count; ++number) {
    const ledger::entry entry = book.open("a handler");
    const auto handler = [there, entry, number, last_run, throws = here.luck.one_in(10)] {
      there.expect(there.where().is_current(), "a handler is on another executor");
      if (there.home < world::loop_count) there.expect(std::exchange(*last_run, number) < number, "a post overtook");
      if (throws) throw planned_failure{entry};
      there.shared->book.deliver(entry);
    };
    const bool is_accepted =
        here.luck.one_in(3) ? there.where().try_post(handler, there.level) : there.where().post(handler, there.level);
    if (is_accepted) book.promise(entry);
    if (here.luck.one_in(3)) co_await yield();  // On a pool, the next post may come from another thread.
  }
}

task<> race_a_timer(place& here) {
  const place there = here.detached();
  const auto delay = here.luck.moment();
  const auto outcomes = std::make_shared<std::atomic<int>>(0);
  timer alarm = there.where().post_after(delay, [there, outcomes, due = clock::now() + delay] {
    there.expect(clock::now() >= due && there.where().is_current(), "a timer fired early, or on another executor");
    there.expect(outcomes->fetch_add(1, unordered) == 0, "a timer fired twice, or though it was cancelled");
  });
  co_await pause_briefly(here);
  if (alarm.cancel()) here.expect(outcomes->fetch_add(1, unordered) == 0, "a timer that had fired was cancelled");
}

task<> fork_and_join(place& here) {
  std::vector<int> visits(here.luck.between(2, 300));
  const std::size_t half = visits.size() / 2;
  const auto visit = [&](std::size_t index) { ++visits[index]; };
  join([&] { parallel_for(std::size_t{0}, half, visit); }, [&] { parallel_for(half, visits.size(), visit); });
  here.expect(visits == std::vector<int>(visits.size(), 1), "parallel_for skipped or repeated an index");
  co_return;
}

task<> resize_or_stop(place& here) {
  if (here.luck.one_in(6) && here.shared->may_stop_early) {
    here.shared->request_stop(here.luck.below(world::executor_count));
  } else {
    here.shared->resize(here.luck);
  }
  co_return;
}

}  // namespace heddle::random_programs
