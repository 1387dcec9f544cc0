#include <heddle/exec/periodic.hpp>

#include <random>
#include <stdexcept>

#include <fmt/format.h>

#include <heddle/core/event.hpp>
#include <heddle/core/shield.hpp>
#include <heddle/core/sleep.hpp>

#include "core/executor_core.hpp"

namespace heddle {
namespace detail {
namespace {

constexpr label schedule_name = "heddle.periodic";

/// The wait for one run. Its end is counted under the function's name, from the due time, unless it is cancelled.
class wait_for_run final : public sleep_operation {
 public:
  wait_for_run(clock::time_point due, label name) noexcept : sleep_operation{due}, name_{name} {}

  bool start() {
    waiting_fiber().name = name_;
    return begin(false);
  }

  bool withdraw() noexcept override {
    waiting_fiber().name = schedule_name;
    return sleep_operation::withdraw();
  }

 private:
  label name_;
};

}  // namespace

/// A schedule is one task that sleeps and calls the function. `lock_` decides between a run's start and the stop, and
/// whichever of the two sides is last done with the function destroys it.
class periodic_state {
 public:
  periodic_state(const executor& where, label name, std::unique_ptr<periodic_function> function)
      : where_{where}, name_{name}, function_{std::move(function)} {}

  static void start(const std::shared_ptr<periodic_state>& self, time_span period, const periodic_options& options) {
    const clock::time_point first = options.first_after.value_or(period).after(clock::now());
    auto task = make_root(run(self, first, period, options), schedule_name, options.priority);
    self->task_ = task.get();
    if (!task->submit_to(self->where_.core(), admission::unless_stopping)) task->take();
    self->owned_task_ = std::move(task);
  }

  /// True if the caller should wait for a run that is still in progress.
  bool request_stop() noexcept {
    if (where_.core().is_inherited()) return false;
    const bool was_running = [this] {
      const spin_lock::guard guard{lock_};
      is_stopped_ = true;
      return is_running_;
    }();
    if (was_running && is_running_under(*task_)) return false;
    task_->request_cancel();
    if (!was_running) finish();
    return was_running;
  }

  void block_until_finished() noexcept {
    const bool would_wait_for_itself = where_.core().is_only_thread();
    if (would_wait_for_itself || (this_runner != nullptr && !executor::current().core().may_block())) report_blocking();
    if (!would_wait_for_itself) finished_gate_.wait();
  }

  static task<> await_finished(std::shared_ptr<periodic_state> self) {
    const shield_guard guard;
    if (self) co_await self->finished_.wait();
  }

 private:
  static task<> run(std::shared_ptr<periodic_state> self, clock::time_point due, time_span period,
                    periodic_options options) {
    struct name_guard {
      ~name_guard() { task.name = schedule_name; }
      fiber& task;
    } const restore{*this_runner->current};

    const std::int64_t most_jitter = std::max<std::int64_t>(ticks_of(options.jitter.get()), 0);
    std::minstd_rand random{most_jitter != 0 ? random_seed() : 1};
    while (true) {
      const clock::duration jitter{std::uniform_int_distribution<std::int64_t>{0, most_jitter}(random)};
      wait_for_run wait{time_span{jitter}.after(due), self->name_};
      if (!co_await operation_attempt{wait}) break;
      const clock::time_point began = clock::now() - jitter;
      if (!self->begin_run()) break;
      try {
        if (task<> rest = self->function_->begin_run()) co_await rest;
      } catch (const cancelled&) {  // NOLINT(bugprone-empty-catch): the next wait ends the schedule.
      } catch (...) {
        report_handler_failure();
      }
      if (!self->end_run()) break;
      due = options.pace == pace::fixed_rate ? next_tick(due, began, period) : period.after(clock::now());
    }
  }

  bool begin_run() noexcept {
    const spin_lock::guard guard{lock_};
    is_running_ = !is_stopped_ && !where_.core().is_stopping();
    return is_running_;
  }

  bool end_run() noexcept {
    {
      const spin_lock::guard guard{lock_};
      is_running_ = false;
      if (!is_stopped_) return true;
    }
    finish();
    return false;
  }

  void finish() noexcept {
    if (is_finishing_.exchange(true)) return;
    function_.reset();
    finished_.set();
    finished_gate_.open();
  }

  void report_blocking() const noexcept {
    const auto misuse = [this] {
      return std::logic_error{
          fmt::format("heddle: periodic {:?} was destroyed on {:?} in the middle of a run, which that executor cannot "
                      "wait for without blocking; co_await its stop() first",
                      name_.text(), executor::current().name())};
    };
    where_.core().report(name_, std::make_exception_ptr(insist(misuse)));
  }

  executor where_;
  label name_;
  std::unique_ptr<periodic_function> function_;
  root* task_ = nullptr;
  root_pointer<void> owned_task_;  // The task's frame holds this state in turn, but only until the task ends.

  spin_lock lock_;
  bool is_stopped_ = false;
  bool is_running_ = false;
  std::atomic<bool> is_finishing_{false};
  event finished_;
  thread_gate finished_gate_;
};

}  // namespace detail

periodic::periodic(const executor& where, time_span period, label name,
                   std::unique_ptr<detail::periodic_function> function, const periodic_options& options)
    : state_{std::make_shared<detail::periodic_state>(where, name, std::move(function))} {
  detail::periodic_state::start(state_, detail::checked_period(period, "every"), options);
}

periodic::~periodic() {
  if (state_ && state_->request_stop()) state_->block_until_finished();
}

task<> periodic::stop() {
  const bool must_wait = state_ && state_->request_stop();
  return detail::periodic_state::await_finished(must_wait ? state_ : nullptr).essential();
}

}  // namespace heddle
