#include "core/worker.hpp"

#include <pthread.h>

#include <limits>

#include <heddle/core/fork_site.hpp>

#include "core/observers.hpp"
#include "core/process_wide.hpp"
#include "core/subscribers.hpp"

namespace heddle {
namespace detail {
namespace {

constexpr std::int32_t awaits_between_readings = 512;
constexpr std::size_t reference_reserve = std::size_t{1} << 32U;  // See `runner::own_references`.
constexpr unsigned deepest_dispatch = 64;
constexpr std::uintptr_t stack_for_nested_tasks = 16 * 1024;

/// A parent passes its cancellation on only once its worker lets it go, which a long run of its first arm delays. This
/// fetches it from up to `reach` groups above a running fiber. None of those ancestors changes while it waits.
bool learn_of_cancellation(fiber& running, std::size_t reach) noexcept {
  fiber* source = &running;
  for (; !source->is_cancelled(); source = &source->group->parent()) {
    if (source->shielded || source->group == nullptr || reach-- == 0) return false;
  }
  for (fiber* below = &running; below != source; below = &below->group->parent()) below->cancel();
  return true;
}

fiber& fiber_in(void* payload) noexcept { return **static_cast<fiber**>(payload); }

}  // namespace

HEDDLE_FAST_THREAD_LOCAL runner* this_runner = nullptr;

void fork_site::make_room(work_deque<arm>& deque, std::size_t count) noexcept {
  insist([&] { deque.reserve(count); });
}

worker& worker::required() {
  if (this_runner == nullptr) throw_misuse("this thread belongs to no executor; call this from a task or a handler");
  return *here();
}

worker::attachment::attachment(worker& attached) noexcept {
  // The quick paths do not ask whether their executor was inherited through `fork`, so a child must not take them.
  const auto leave_quick_paths = [] {
    if (worker* const self = here()) self->own_queues_of_ = self->pool_jobs_of_ = nullptr;
  };
  made_once<bool>([&] { return ::pthread_atfork(nullptr, nullptr, leave_quick_paths) == 0; });
  attached.core().retain_shared(reference_reserve);
  this_runner = &attached;
  attached.stack_floor = stack_position() - stack_for_nested_tasks;
  attached.stats_.attach_thread();
  watchdog::watch(attached);
  insist([&] { debugger::add(attached.core(), *attached.parts_.tasks); });
}

worker::attachment::~attachment() {
  worker& leaving = *here();
  watchdog::unwatch(leaving);
  leaving.stats_.detach_thread();
  this_runner = nullptr;
  // Never the last: the thread has one.
  leaving.core().drop_shared(reference_reserve - static_cast<std::size_t>(std::exchange(leaving.own_references, 0)));
}

bool worker::run_nested(label name, void (*call)(void*), void* argument) noexcept {
  if (nesting_ == deepest_dispatch) return false;
  auto guarded = [&] {
    try {
      call(argument);
    } catch (...) {
      report_handler_failure();
    }
  };
  ++nesting_;
  stats_.run_nested(name, [](void* self) { (*static_cast<decltype(guarded)*>(self))(); }, &guarded);
  --nesting_;
  budget_granted_ -= std::exchange(budget, 0);  // The next await looks at the clock.
  return true;
}

// A fiber has one byte for this, so it counts only every 256th of its worker's throws.
void worker::note_cancelled() noexcept {
  constexpr std::uint8_t too_often = UINT8_MAX;
  if (current == nullptr || !current->is_cancelled() || ++cancelled_throws_ != 0) return;
  if (current->times_cancelled == too_often) return;
  if (++current->times_cancelled != too_often) return;
  report_error(insist([] {
    return std::make_exception_ptr(std::logic_error{
        "heddle: this task keeps catching `cancelled`, so it may never end; rethrow that, or retry with as_result"});
  }));
}

void* worker::reserve(job_function function, std::size_t size, label name, priority level, bool starts_task,
                      std::int64_t due, std::int64_t flags) {
  job* const slot = own_queues_.reserve(level, size);
  return (::new (slot) job{function, name, stats_.posts().note(name, starts_task, due) + flags})->payload();
}

void worker::resume(fiber& held, std::int64_t due) noexcept {
  worker* const self = here();
  if (held.context.load(std::memory_order_relaxed) != nullptr) [[unlikely]] {
    resume_in_context(held, due);
  } else if (due != 0 || self == nullptr || !self->try_queue(held, occasion::wake)) {
    schedule(held, resume_job, held.name, due);
  }
}

[[gnu::noinline]] void worker::schedule(fiber& held, job_function function, label name, std::int64_t due) noexcept {
  worker* const self = here();
  if (self != nullptr && self->has_own_queues_of(held.home)) {
    ::new (insist([&] { return self->reserve(function, sizeof(fiber*), name, held.level, false, due); })) fiber*(&held);
  } else {
    held.home->schedule(held, function, name, due);
  }
}

[[gnu::always_inline]] inline void worker::start(root& task) noexcept {
  current = &task;
  const bool was_retracted = task.is_retractable && !task.state.claim();
  if (was_retracted || (task.state.is_cancel_requested() && !task.always_starts)) [[unlikely]] {
    task.result().state = ending::cancelled;
    if (!was_retracted) task.destroy_work();
    stats_.current()->tasks_ended.add();
    return;
  }
  task.note_start(parts_.list_index, root::coarse(stats_.last_reading()));
  parts_.tasks->add(task);
  if (promise_base* frame = task.has_callable ? task.begin() : task.top) {
    step_into(*frame);
    if (next != nullptr || pending != step::finish || current != &task) [[unlikely]] {
      drive();
      return;
    }
  }
  conclude(task);
  if (task.join.is_abandoned() && !task.holds_home) {  // Nobody waits to learn of it, so it need not wait for `run`.
    current = nullptr;
    task.destroy();
  }
}

/// After a frame has returned, resumes others until the fiber suspends or ends. `current` and `pending` then say what
/// `hand_on_fiber` must do.
void worker::drive() noexcept {
  while (true) {
    promise_base* frame = next;
    if (frame == nullptr) {
      if (pending != step::finish) return;
      frame = finish_fiber();
      if (frame == nullptr) return;
    }
    if (!spend()) [[unlikely]] {
      frame = pause(frame);
      if (frame == nullptr) return;
    }
    step_into(*frame);
  }
}

/// Returns the frame to go on with, or null if the fiber gives way.
[[gnu::noinline]] promise_base* worker::pause(promise_base* frame) noexcept {
  const bool gives_way = should_give_way();
  frame = refuse_if_overdue(frame);
  if (!gives_way) return frame;
  suspend(*frame, step::yield);
  return nullptr;
}

bool worker::should_give_way() noexcept {
  offer_switch();
  const auto awaits = static_cast<std::uint64_t>(budget_granted_ - budget);
  tick_seen = ticker::now();
  budget = budget_granted_ = ticker::promises_next(tick_seen) ? awaits_between_readings : 0;
  if (stats_.run_age(awaits) < ticks_of(parts_.time_slice)) return false;
  ++slices_used_up_;
  has_other_work = true;
  constexpr std::size_t usual_depth = 256;  // Any deeper cancellation arrives by the ordinary way.
  if (learn_of_cancellation(*current, usual_depth)) current->use_grace();
  return true;
}

promise_base* worker::refuse_if_overdue(promise_base* frame) noexcept {
  if (!current->is_overdue()) return frame;
  budget = budget_granted_ = 0;  // Come back at each await, until one is a call.
  promise_base* const caller = frame->result->caller;
  return caller != nullptr && frame->refuse() ? caller : frame;
}

[[gnu::always_inline]] inline promise_base* worker::finish_fiber() noexcept {
  if (current->group != nullptr) return finish_arm(static_cast<arm&>(*current));
  conclude(static_cast<root&>(*current));
  return nullptr;
}

[[gnu::always_inline]] inline void worker::conclude(root& task) noexcept {
  if (task.has_callable) task.destroy_work();
  (task.list_index == parts_.list_index ? *parts_.tasks : core().tasks(task.list_index)).remove(task);
  row& counts = stats_.posts().rows().find(task.name);
  if (!task.result().has_value() && task.settle_failure()) counts.failed.add();
  counts.tasks_ended.add();
}

void worker::hand_on_fiber() noexcept {
  fiber& leaving = *std::exchange(current, nullptr);
  const step reason = std::exchange(pending, step::finish);
  if (reason != step::wait || leaving.holds_parent) stats_.note_other_work();
  if (reason == step::finish) {
    static_cast<root&>(leaving).publish();
    return;
  }
  if (leaving.holds_parent) detach_groups(leaving);
  if (reason == step::yield) {
    is_handing_on_ = true;
    resume(leaving);
    is_handing_on_ = false;
  } else {
    let_go(leaving);
  }
}

void worker::let_go(fiber& held) noexcept {
  while (true) {
    const auto found = held.state.let_go(held.heeded());
    if (found == fiber_state::after_wait::let_go) return;
    here()->stats_.note_other_work();
    if (found == fiber_state::after_wait::woken) break;
    if (held.begin_withdrawal().withdraw()) {
      held.interrupted = true;
      break;
    }
  }
  resume(held);
}

[[gnu::always_inline]] inline promise_base* worker::finish_arm(arm& ended) noexcept {
  arm_group& group = *ended.group;
  fiber& parent = group.parent();
  if (group.policy_ == arm_group::policy::any || !ended.result->has_value()) [[unlikely]] {
    group.judge(ended);
  }
  if (ended.holds_parent) {
    if (&ended == &group.arms().back()) {
      current = &parent;
      return parent.top;
    }
    // Every group begun since has ended without a break, so the newest offer is the next arm, unless that was stolen.
    if (forks == nullptr || forks->arms[index_of(ended.level)].take_back()) {
      current = &ended + 1;
      return current->top;
    }
    detach_groups(ended);
  }
  current = group.unfinished_.fetch_sub(1, std::memory_order_acq_rel) == 1 && parent.state.wake() ? &parent : nullptr;
  return current != nullptr ? parent.top : nullptr;
}

/// Detaches each group that `leaving` runs in without a break, innermost first. None can end meanwhile: `leaving` has
/// not counted itself off.
void worker::detach_groups(fiber& leaving) noexcept {
  has_other_work = true;  // Arms may be left on offer.
  fiber* child = &leaving;
  for (bool holds_parent = true; holds_parent;) {
    arm_group& group = *child->group;
    const auto index = static_cast<std::uint32_t>(static_cast<arm*>(child) - group.first_);
    if (index != 0) group.unfinished_.fetch_sub(index, std::memory_order_relaxed);
    if (forks == nullptr) {
      for (arm& sibling : group.arms().subspan(index + 1)) resume(sibling.set_loose());
    }
    child = &group.parent();
    holds_parent = child->holds_parent;
    child->holds_parent = false;
    let_go(*child);
  }
  leaving.holds_parent = false;
}

std::size_t worker::start_job(void* payload) noexcept {
  here()->start(static_cast<root&>(fiber_in(payload)));
  return sizeof(fiber*);
}

std::size_t worker::resume_job(void* payload) noexcept {
  here()->resume_here(fiber_in(payload));
  return sizeof(fiber*);
}

std::size_t worker::cancel_job(void* payload) noexcept {
  let_go(fiber_in(payload));
  return sizeof(fiber*);
}

void fiber::wake() noexcept {
  if (state.wake()) worker::resume(*this);
}

void fiber::cancel() noexcept {
  if (state.request_cancel()) worker::schedule(*this, worker::cancel_job, "heddle.cancel");
}

void fiber::expire_wait() noexcept {
  if (state.expire()) worker::schedule(*this, worker::cancel_job, "heddle.cancel");
}

void report_handler_failure() noexcept {
  worker::here()->stats().current()->failed.add();
  report_error(std::current_exception());
}

}  // namespace detail

void report_error(std::exception_ptr error) noexcept {
  detail::worker* const here = detail::worker::here();
  if (here == nullptr) {
    detail::publish_failure({}, label{}, std::move(error));
    return;
  }
  const detail::row* const running = here->stats().current();
  here->core().report(running != nullptr ? running->name : label{}, std::move(error));
}

bool is_cancelled() noexcept {
  detail::fiber* const self = detail::acting_fiber();
  if (self == nullptr) return false;
  return self->state.has_expired() || detail::learn_of_cancellation(*self, std::numeric_limits<std::size_t>::max());
}

}  // namespace heddle
