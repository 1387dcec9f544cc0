#include "sim/trial.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <heddle/observe/tasks.hpp>

#include "core/executor_core.hpp"
#include "core/subscribers.hpp"
#include "observe/text.hpp"
#include "sim/world.hpp"

namespace heddle::detail {
namespace {

/// A low limit on the run must not cut short its dump or its clean-up.
std::uint64_t steps_for_ending(const world& place) {
  return std::max<std::uint64_t>(place.options.max_steps, 5'000'000);
}

std::string describe_threads_and_tasks(world& place) {
  const std::string threads = fmt::format("threads: {}\n", fmt::join(place.threads.thread_names(), ", "));
  const auto dump = std::make_shared<std::string>("the tasks could not be read\n");
  const auto dumped = place.start_user_thread("dump", [dump] { *dump = dump_tasks(); });
  place.threads.run_until([&] { return dumped->is_open(); }, steps_for_ending(place));
  return threads + *dump;
}

verdict judge(world& place, const std::function<void()>& fn) {
  const sim::options& chosen = place.options;
  const clock::time_point began = place.threads.now();
  const auto ended = place.start_user_thread("main", fn);
  const auto outcome = place.threads.run_until([&] { return ended->is_open() || place.error; }, chosen.max_steps,
                                               chosen.time_limit.after(began));
  const std::string when = readable(place.threads.now() - began);
  verdict found;
  switch (outcome) {
    case scheduler::outcome::done:
      found.error = place.error;
      if (found.error) found.reason = describe(found.error).insert(0, "threw: ");
      return found;
    case scheduler::outcome::stuck:
      found.reason =
          fmt::format("deadlock after {}: every thread waits, no timer is set, and no real thread can wake them", when);
      found.is_deadlock = true;
      break;
    case scheduler::outcome::out_of_steps:
      found.reason = fmt::format("had not ended after {} steps and {}; if it only needs more, raise max_steps",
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
void end(std::unique_ptr<world> place) {
  place->start_user_thread("stop", [&ending = *place] { stop_executors(ending); });
  place->threads.run_until([&] { return !place->threads.has_threads(); }, steps_for_ending(*place));
  if (!place->threads.has_threads()) return place->services.clear();
  place->threads.abandon_threads();
  static_cast<void>(place.release());  // NOLINT(bugprone-unused-return-value): their stacks point to it.
}

}  // namespace

verdict run_trial(std::uint64_t seed, const std::function<void()>& fn, const sim::options& chosen,
                  hang_lookout& lookout) {
  struct leave_simulation {
    ~leave_simulation() { this_simulation = nullptr; }
  };
  lookout.seed.store(seed);
  auto place = std::make_unique<world>(seed, chosen, lookout.progress);
  const leave_simulation at_end;
  this_simulation = place.get();
  verdict found = judge(*place, fn);
  end(std::move(place));
  return found;
}

}  // namespace heddle::detail
