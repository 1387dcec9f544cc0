#include "random/step.hpp"

#include <array>
#include <utility>

namespace heddle::random_programs {
namespace {

struct step_kind {
  const char* name;
  task<> (*run)(place&);
};

// A kind that is listed twice is drawn twice as often.
constexpr auto leaves = std::to_array<step_kind>({{"pause", pause_briefly},
                                                  {"pause", pause_briefly},
                                                  {"hang", hang_if_allowed},
                                                  {"hang", hang_if_allowed},
                                                  {"fail", fail_on_purpose},
                                                  {"post", post_handlers},
                                                  {"timer", race_a_timer},
                                                  {"fork", fork_and_join},
                                                  {"resize", resize_or_stop},
                                                  {"send", send_shared},
                                                  {"select", select_shared},
                                                  {"pipe", pipe_items},
                                                  {"contend", contend},
                                                  {"turns", take_turns},
                                                  {"stream", stream_bytes}});

constexpr auto branches = std::to_array<step_kind>({{"in_turn", in_turn},
                                                    {"when_all", all_of},
                                                    {"when_all", all_of},
                                                    {"when_all", all_of},
                                                    {"when_any", first_of},
                                                    {"when_any", first_of},
                                                    {"timeout", under_timeout},
                                                    {"scope", in_scope},
                                                    {"shield", shielded},
                                                    {"finally", with_cleanup},
                                                    {"local", with_binding},
                                                    {"catch", catching},
                                                    {"catch", catching},
                                                    {"on", elsewhere},
                                                    {"spawn", spawned},
                                                    {"cancel", spawned_and_cancelled},
                                                    {"lock", holding_a_lock}});

}  // namespace

const task_local<std::size_t> binding;

place place::next() {
  place made = *this;
  made.luck = luck.split();
  made.mark = luck.below(1000);
  if (made.depth_left != 0) --made.depth_left;
  return made;
}

place place::child() {
  place made = next();
  made.may_be_cancelled = true;
  return made;
}

place place::child_anywhere() {
  place made = child();
  made.home = luck.below(world::executor_count);
  made.level = luck.level();
  return made;
}

place place::detached() {
  place made = child_anywhere();
  made.bound = 0;
  made.may_hang = false;
  made.family = &shared->strays;
  return made;
}

void place::expect(bool holds, std::string_view complaint, std::source_location site) const {
  if (!holds) shared->fail(path + " on " + where().name() + ": " + std::string{complaint}, site);
}

void place::expect_home(std::source_location site) const {
  expect(where().is_current(), "the task is on another executor", site);
  expect(current_priority() == level, "the task has another priority", site);
  expect((binding.get() != nullptr ? *binding : 0) == bound, "the task-local has another value", site);
  if (home < world::loop_count) ++shared->turns.at(home);
}

void crew::add(const std::function<task<>(const place&)>& make) {
  const place there = is_scattered_ ? here_.child_anywhere() : here_.child();
  parties_.push_back(is_scattered_ ? on(there.where(), make(there), {.priority = there.level}) : make(there));
}

task<> crew::run() { co_await when_all(std::move(parties_)); }

task<std::size_t> any_step(place here) {
  const bool is_leaf = here.depth_left == 0 || here.luck.one_in(6);
  const step_kind& kind =
      is_leaf ? leaves.at(here.luck.below(leaves.size())) : branches.at(here.luck.below(branches.size()));
  here.path = here.path + '/' + kind.name;

  const presence self{*here.family};
  std::atomic<int> children = 0;
  here.family = &children;
  const auto check = [&] {
    here.expect_home();
    here.expect(children.load(unordered) == 0, "it ended before its children");
  };
  here.expect_home();
  try {
    co_await kind.run(here);
  } catch (const cancelled&) {
    here.expect(here.may_be_cancelled, "cancellation came through a shield");
    here.expect(is_cancelled(), "`cancelled` was thrown in a task that is not");
    check();
    throw;
  } catch (...) {
    check();
    throw;
  }
  check();
  co_return here.mark;
}

}  // namespace heddle::random_programs
