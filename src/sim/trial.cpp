#include "sim/trial.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <heddle/observe/tasks.hpp>

#include "core/executor_core.hpp"
#include "core/subscribers.hpp"
#include "observe/dump_builder.hpp"
#include "observe/text.hpp"
#include "sim/world.hpp"

namespace heddle::detail {
namespace {

/// A low limit on the run must not cut short its dump or its clean-up.
std::uint64_t steps_for_ending(const world& place) {
  return std::max<std::uint64_t>(place.options.max_steps, 5'000'000);
}

/// A failed run's code may never end, as when it retries what a stopped executor refuses.
std::uint64_t steps_for_ending_failed(const world& place) {
  return std::min(steps_for_ending(place), 20'000 + (4 * place.threads.steps_taken()));
}

std::string describe_thread(const std::string& name, const operation* awaited) {
  struct name_finder final : wait_inspector {
    void named(label given) noexcept override { found = given; }
    void awaits_arms(const arm_group& /*group*/) noexcept override {}
    [[nodiscard]] bool wants_tasks() const noexcept override { return false; }
    void has_ended() noexcept override {}
    void awaits_task(const fiber& /*task*/) noexcept override {}
    void awaits_lock(const void* /*branch*/, std::uint64_t /*task_id*/) noexcept override {}
    label found;
  } finder;
  if (awaited == nullptr) return name;
  awaited->inspect(finder);
  return fmt::format("{} waiting for {}", name, escaped(describe_wait(typeid(*awaited), finder.found)));
}

std::string describe_threads_and_tasks(world& place) {
  std::vector<std::string> names;
  for (const auto& [name, awaited] : place.threads.live_threads()) names.push_back(describe_thread(name, awaited));
  const std::string threads = fmt::format("threads: {}\n", fmt::join(names, ", "));
  const auto dump = std::make_shared<std::string>("the tasks could not be read\n");
  const auto dumped = place.start_user_thread("dump", [dump] { *dump = dump_tasks(); });
  place.threads.run_until([&] { return dumped->is_open(); }, steps_for_ending(place));
  return threads + *dump;
}

bool has_fault(const world& place) { return place.error || place.was_woken_from_outside->load(); }

/// What can fail a run at any moment, even during its clean-up.
verdict find_fault(const world& place) {
  verdict found;
  if (place.was_woken_from_outside->load()) {
    found.reason =
        "a thread outside it woke one of its tasks or threads, which no seed can replay; "
        "use sim::thread for std::thread";
  } else if (place.error) {
    found.error = place.error;
    found.reason = describe(found.error).insert(0, "threw: ");
  }
  return found;
}

verdict judge(world& place, const std::function<void()>& fn) {
  const sim::options& chosen = place.options;
  const clock::time_point began = place.threads.now();
  const auto ended = place.start_user_thread("main", fn);
  const auto outcome = place.threads.run_until([&] { return ended->is_open() || has_fault(place); }, chosen.max_steps,
                                               chosen.time_limit.after(began));
  const std::string when = readable(place.threads.now() - began);
  verdict found;
  switch (outcome) {
    case scheduler::outcome::done:
      return find_fault(place);
    case scheduler::outcome::stuck:
      found.reason = fmt::format(
          "deadlock after {}: every thread waits, no timer is set, and no real thread can wake them "
          "(use sim::thread for std::thread)",
          when);
      found.is_deadlock = true;
      break;
    case scheduler::outcome::out_of_steps:
      found.reason = fmt::format(
          "had not ended after {} steps and {}; if it only needs more, raise max_steps. A deadlock beside "
          "a periodic job also ends this way: set time_limit to find one sooner",
          chosen.max_steps, when);
      break;
    case scheduler::outcome::out_of_time:
      found.reason = fmt::format("had not ended at its time_limit of {}", readable(chosen.time_limit.get()));
      break;
  }
  found.details = describe_threads_and_tasks(place);
  return found;
}

/// The services go last, as the others may need them to unwind.
void stop_executors(const world& place) {
  const auto is_service = [&](const executor& found) {
    return std::ranges::any_of(place.services, [&](const auto& each) { return each.second && *each.second == found; });
  };
  for (bool has_found = true; has_found;) {
    std::vector<executor> left = executor_core::all();
    std::erase_if(left, is_service);
    for (const executor& each : left) each.core().request_stop();
    for (const executor& each : left) each.core().join(clock::time_point::max());
    has_found = !left.empty();
  }
  for (const auto& [name, service] : place.services) {
    if (service) service->stop();
  }
}

/// Stopping cancels every task, which frees most deadlocks too. Threads that it does not free are left as they are.
verdict end(std::unique_ptr<world> place, std::uint64_t most_steps) {
  place->start_user_thread("stop", [&ending = *place] { stop_executors(ending); });
  place->threads.run_until([&] { return !place->threads.has_threads(); }, most_steps);
  verdict found = find_fault(*place);
  if (place->threads.has_threads()) {
    place->threads.abandon_threads();
    static_cast<void>(place.release());  // NOLINT(bugprone-unused-return-value): their stacks point to it.
  } else {
    place->services.clear();
  }
  return found;
}

}  // namespace

verdict run_trial(std::uint64_t seed, const std::function<void()>& fn, const sim::options& chosen,
                  hang_lookout& lookout, const std::function<void(verdict&)>& review) {
  struct leave_simulation {
    ~leave_simulation() { this_simulation = nullptr; }
  };
  lookout.seed.store(seed);
  auto place = std::make_unique<world>(seed, chosen, lookout.progress);
  const leave_simulation at_end;
  this_simulation = place.get();
  verdict found = judge(*place, fn);
  review(found);
  const bool has_failed = !found.reason.empty();
  lookout.note_failure(found.reason);
  const std::uint64_t most_steps = has_failed ? steps_for_ending_failed(*place) : steps_for_ending(*place);
  verdict late = end(std::move(place), most_steps);
  if (has_failed) return found;
  review(late);
  return late;
}

}  // namespace heddle::detail
