#include "random/program.hpp"

#include <condition_variable>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "random/step.hpp"

namespace heddle::random_programs {
namespace {

struct trunk {
  join_handle<std::size_t> handle;
  std::size_t mark;
  bool is_to_be_cancelled;
};

trunk plant(world& shared, dice& luck) {
  place root{&shared, luck.split(), luck.below(world::executor_count), luck.level()};
  root.mark = luck.below(1000);
  root.may_hang = luck.one_in(4);
  return {spawn(root.where(), any_step(root), {.priority = root.level}), root.mark, root.may_hang};
}

void collect(world& shared, trunk& planted) {
  try {
    if (planted.handle.get() != planted.mark) shared.fail("a result is another task's");
  } catch (const task_cancelled&) {
    if (!planted.is_to_be_cancelled) shared.receive(std::current_exception());
  } catch (...) {
    shared.receive(std::current_exception());
  }
}

/// Blocks a plain thread in a way that a simulation sees too.
void wait_a_moment(dice& luck) {
  const auto ends = channel<int>(0);
  try {
    static_cast<void>(ends.rx.blocking_recv({.timeout = luck.moment()}));
  } catch (const timed_out&) {
  }
}

class hang_alarm {
 public:
  void begin(std::uint64_t seed) {
    const std::scoped_lock lock{mutex_};
    seed_ = seed;
    ++runs_;
  }

 private:
  void watch(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    for (std::uint64_t seen = runs_;; seen = runs_) {
      never_.wait_for(lock, stop, std::chrono::seconds{45}, [] { return false; });
      if (stop.stop_requested()) return;
      if (seen != runs_) continue;
      std::cerr << "HEDDLE_PROGRAM=" << seed_ << " hangs:\n" << dump_tasks() << to_table(snapshot());
      std::abort();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any never_;
  std::uint64_t seed_ = 0;
  std::uint64_t runs_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { watch(stop); }};
};

void play(world& shared, dice& luck) {
  std::vector<trunk> trunks;
  for (std::size_t left = luck.between(2, 5); left != 0; --left) trunks.push_back(plant(shared, luck));

  if (luck.one_in(2)) {
    wait_a_moment(luck);
    shared.resize(luck);
  }
  if (luck.one_in(4)) static_cast<void>(dump_tasks());
  for (const trunk& each : trunks) {
    if (!each.is_to_be_cancelled) continue;
    wait_a_moment(luck);
    each.handle.cancel();
  }
  if (luck.one_in(4) && shared.may_stop_early) {
    wait_a_moment(luck);
    shared.stop(luck);
  }
  for (trunk& each : trunks) collect(shared, each);
}

}  // namespace

void run_program(std::uint64_t seed) {
  dice luck{seed};
  world shared{seed, luck.split()};
  play(shared, luck);
  shared.stop(luck);
  shared.audit();
}

lasting_executors::lasting_executors(std::uint64_t seed) : luck_{seed}, shared_{seed, luck_.split()} {
  shared_.may_stop_early = false;
}

lasting_executors::~lasting_executors() {
  shared_.stop(luck_);
  shared_.audit();
}

void lasting_executors::run_program(std::uint64_t seed) {
  dice luck{seed};
  play(shared_, luck);
}

void for_each_seed(std::uint64_t first, std::uint64_t count, const std::function<void(std::uint64_t)>& run) {
  hang_alarm alarm;
  for (std::uint64_t index = 0; index < count && !::testing::Test::HasFailure(); ++index) {
    const std::uint64_t seed = setting("HEDDLE_PROGRAM", first + index);
    alarm.begin(seed);
    run(seed);
  }
}

}  // namespace heddle::random_programs
