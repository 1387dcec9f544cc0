#include "sim/scheduler.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace heddle::detail {
namespace {

constexpr clock::duration longest_step{1000};
/// Later deadlines never come, which leaves room to add to any time without overflow.
constexpr clock::time_point end_of_time{std::chrono::years{200}};

}  // namespace

scheduler::scheduler(std::uint64_t seed, clock::duration jitter, std::atomic<std::uint64_t>& progress)
    : random_{seed},
      jitter_{jitter},
      switch_chance_{std::array{1.0, 0.5, 0.125, 0.02}[below(4)]},
      hold_up_chance_{std::array{0.0, 0.004, 0.03}[below(3)]},
      late_wake_chance_{std::array{0.0, 0.1, 0.5}[below(3)]},
      progress_{progress} {}

scheduler::outcome scheduler::run_until(const std::function<bool()>& is_done, std::uint64_t most_steps,
                                        clock::time_point limit) {
  steps_left_ = most_steps;
  while (!is_done()) {
    if (steps_left_ == 0) return outcome::out_of_steps;
    if (now_ > limit) return outcome::out_of_time;
    run_due_events();
    if (!runnable_.empty()) {
      run_one_thread();
    } else if (timeline_.empty() || timeline_.begin()->first >= end_of_time) {
      return outcome::stuck;
    } else if (timeline_.begin()->first > limit) {
      now_ = limit;
      return outcome::out_of_time;
    } else {
      now_ = timeline_.begin()->first;
    }
  }
  return outcome::done;
}

void scheduler::run_due_events() {
  while (!timeline_.empty() && timeline_.begin()->first <= now_) timeline_.extract(timeline_.begin()).mapped()();
}

void scheduler::run_one_thread() {
  std::swap(runnable_[below(runnable_.size())], runnable_.back());
  running_ = runnable_.back();
  runnable_.pop_back();
  running_->stack->resume();
  thread* const ran = std::exchange(running_, nullptr);
  readings_in_step_ = 0;
  if (!ran->stack->has_finished()) return;
  context::recycle(std::move(ran->stack));
  threads_.remove_if([ran](const thread& each) { return &each == ran; });
}

std::vector<std::pair<std::string, const operation*>> scheduler::live_threads() const {
  std::vector<std::pair<std::string, const operation*>> found;
  found.reserve(threads_.size());
  for (const thread& each : threads_) found.emplace_back(each.name, each.word != nullptr ? each.awaited : nullptr);
  return found;
}

void scheduler::abandon_threads() const noexcept {
  for (const thread& each : threads_) each.stack->abandon();
}

std::shared_ptr<thread_gate> scheduler::start_thread(const std::string& name, std::function<void()> body) {
  auto ended = std::make_shared<thread_gate>();
  auto whole = [ended, body = std::move(body)]() mutable {
    std::exchange(body, nullptr)();  // As on a real thread, its captures are gone before a join returns.
    ended->open();
  };
  wake(threads_.emplace_back(thread{name, context::make(std::move(whole))}));
  return ended;
}

void scheduler::count_step() noexcept {
  now_ += between(clock::duration{2}, longest_step);
  readings_in_step_ = 0;
  if (steps_left_ != 0) --steps_left_;
  ++steps_taken_;
  progress_.store(progress_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void scheduler::step() noexcept {
  if (running_ == nullptr) return;
  count_step();
  if (chance(hold_up_chance_)) {
    hold_up(*running_);
  } else if (steps_left_ == 0 || chance(switch_chance_)) {
    runnable_.push_back(running_);
  } else {
    return;
  }
  running_->stack->suspend();
}

void scheduler::sleep_on(const void* word, clock::time_point deadline) noexcept {
  count_step();
  thread& self = *running_;
  self.word = word;
  self.alarm = timeline_.emplace(deadline, [this, &self] {
    self.alarm.reset();
    wake(self);
  });
  self.stack->suspend();
}

clock::time_point scheduler::read_clock() noexcept {
  constexpr unsigned free_readings = 64;
  constexpr clock::duration reading_time{100};
  if (readings_in_step_ < free_readings) {
    ++readings_in_step_;
  } else {
    now_ += reading_time;
  }
  return now_;
}

bool scheduler::wake_sleepers(const void* word, int most) noexcept {
  int woken = 0;
  for (thread& each : threads_) {
    if (each.word != word || woken == most) continue;
    wake(each);
    ++woken;
  }
  return woken != 0;
}

void scheduler::wake(thread& sleeper) noexcept {
  sleeper.word = nullptr;
  if (const auto alarm = std::exchange(sleeper.alarm, std::nullopt)) timeline_.erase(*alarm);
  if (chance(late_wake_chance_)) {
    hold_up(sleeper);
  } else {
    runnable_.push_back(&sleeper);
  }
}

void scheduler::hold_up(thread& held) noexcept {
  call_at(time_span{between({}, jitter_)}.after(now_), [this, &held] { runnable_.push_back(&held); });
}

}  // namespace heddle::detail
