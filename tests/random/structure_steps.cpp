// The steps that have children.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "random/step.hpp"

namespace heddle::random_programs {
namespace {

constexpr const char* wrong_result = "a result is another step's";

/// Children, and the results that they must give.
struct brood {
  void add(place child) {
    marks.push_back(child.mark);
    tasks.push_back(any_step(std::move(child)));
  }
  task<std::size_t> take(std::size_t index) { return std::move(tasks.at(index)); }

  std::vector<task<std::size_t>> tasks;
  std::vector<std::size_t> marks;
};

task<std::size_t> at_once(std::size_t value) { co_return value; }

/// Arms that never wait, which is `when_all`'s quickest path.
task<std::size_t> count_leaves(std::size_t depth) {
  if (depth == 0) co_return 1;
  const auto [left, right] = co_await when_all(count_leaves(depth - 1), count_leaves(depth - 1));
  co_return left + right;
}

struct cancel_on_exit {
  ~cancel_on_exit() { handle.cancel(); }
  join_handle<std::size_t> handle;
};

join_handle<std::size_t> start_apart(const place& there) {
  return spawn(there.where(), any_step(there), {.priority = there.level});
}

}  // namespace

task<> in_turn(place& here) {
  for (std::size_t left = here.luck.between(2, 3); left != 0; --left) co_await any_step(here.next());
}

task<> all_of(place& here) {
  brood arms;
  for (std::size_t left = here.luck.between(1, 4); left != 0; --left) arms.add(here.child());
  std::vector<std::size_t> results;
  if (arms.tasks.size() == 1) {
    const std::size_t depth = here.luck.below(8);
    const auto [before, result, after] = co_await when_all(count_leaves(depth), arms.take(0), at_once(depth));
    here.expect(before == std::size_t{1} << depth && after == depth, wrong_result);
    results = {result};
  } else if (arms.tasks.size() == 2 && !here.luck.one_in(4)) {
    const auto [first, second] = co_await when_all(arms.take(0), arms.take(1));
    results = {first, second};
  } else {
    results = co_await when_all(std::move(arms.tasks));
  }
  here.expect(results == arms.marks, wrong_result);
}

task<> first_of(place& here) {
  const std::size_t count = here.luck.between(2, 3);
  const std::size_t sure_to_end = here.luck.below(count);
  brood arms;
  for (std::size_t index = 0; index < count; ++index) {
    place arm = here.child();
    if (index != sure_to_end) arm.may_hang = true;
    arms.add(std::move(arm));
  }
  std::vector<std::optional<std::size_t>> results;
  if (count == 2) {
    const auto [first, second] = co_await when_any(arms.take(0), arms.take(1));
    results = {first, second};
  } else {
    results = co_await when_any(std::move(arms.tasks));
  }
  here.expect(std::ranges::any_of(results, &std::optional<std::size_t>::has_value), "when_any gave nothing");
  for (std::size_t index = 0; index < count; ++index) {
    here.expect(results[index].value_or(arms.marks[index]) == arms.marks[index], wrong_result);
  }
}

task<> under_timeout(place& here) {
  place arm = here.child();
  arm.may_hang = true;
  const auto limit = here.luck.moment();
  const clock::time_point began = clock::now();
  try {
    const std::size_t result = co_await with_timeout(limit, any_step(arm));
    here.expect(result == arm.mark, wrong_result);
  } catch (const timed_out&) {
    here.expect(clock::now() - began >= limit, "a timeout came early");
  }
}

task<> in_scope(place& here) {
  co_await with_scope([&](scope& children) -> task<> {
    const bool cancels = here.luck.one_in(3);
    for (std::size_t left = here.luck.between(1, 3); left != 0; --left) {
      place child = here.luck.one_in(2) ? here.child() : here.child_anywhere();
      if (cancels) child.may_hang = true;
      children.spawn(child.where(), any_step(child), {.priority = child.level});
    }
    if (here.luck.one_in(2)) co_await sleep_for(here.luck.moment());
    here.expect_home();
    if (cancels) children.cancel();
  });
}

task<> shielded(place& here) {
  place inside = here.next();
  inside.may_hang = inside.may_be_cancelled = false;
  co_await shield(any_step(std::move(inside)));
}

task<> with_cleanup(place& here) {
  place cleanup = here.next();
  cleanup.may_hang = cleanup.may_be_cancelled = false;
  ledger& book = here.shared->book;
  const ledger::entry entry = book.open("a clean-up");
  const auto work = [&] {
    book.promise(entry);
    return any_step(here.next());
  };
  const auto clean_up = [&] {
    book.deliver(entry);
    return any_step(cleanup);
  };
  co_await finally(work, clean_up);
}

task<> with_binding(place& here) {
  place inside = here.next();
  inside.bound = here.luck.between(1, 1000);
  co_await binding.with(inside.bound, any_step(inside));
}

task<> catching(place& here) {
  const result<std::size_t> ended = co_await as_result(any_step(here.next()));
  if (!ended) here.shared->receive(ended.error());
}

task<> elsewhere(place& here) {
  const bool abandons = here.luck.one_in(5);
  place there = abandons ? here.detached() : here.child_anywhere();
  there.bound = here.bound;
  const std::size_t result =
      co_await on(there.where(), any_step(there), {.priority = there.level, .abandon_on_cancel = abandons});
  here.expect(result == there.mark, wrong_result);
}

task<> spawned(place& here) {
  const place there = here.detached();
  join_handle<std::size_t> handle = start_apart(there);
  if (here.luck.one_in(3)) co_return;
  const std::size_t result = co_await handle;
  here.expect(result == there.mark, wrong_result);
}

task<> spawned_and_cancelled(place& here) {
  place there = here.detached();
  there.may_hang = true;
  cancel_on_exit victim{start_apart(there)};
  if (!here.luck.one_in(4)) co_await pause_briefly(here);
  victim.handle.cancel();
  try {
    const std::size_t result = co_await victim.handle;
    here.expect(result == there.mark, wrong_result);
  } catch (const task_cancelled&) {
  }
}

}  // namespace heddle::random_programs
