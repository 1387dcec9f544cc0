#include <heddle/core/on.hpp>

#include <fmt/format.h>

#include <heddle/core/this_task.hpp>

#include "core/executor_core.hpp"
#include "core/worker.hpp"

namespace heddle::detail {

void drop_core::operator()(executor_core* held) const noexcept { held->drop(); }

held_core hold(const executor& where) noexcept {
  where.core().retain();
  return held_core{&where.core()};
}

queue_ticket::~queue_ticket() {
  if (is_held_) target_.limit().leave();
}

bool queue_ticket::is_needed() const noexcept { return target_.is_limited(); }

bool queue_ticket::start() {
  target_.require_not_inherited();
  if (target_.is_stopping()) return true;
  is_held_ = target_.limit().try_enter();
  if (is_held_) return true;
  if (policy_ == when_full::fail) {
    throw queue_full{fmt::format("executor {:?} has {} items waiting", target_.name(), target_.limit().get())};
  }
  target_.limit().wait_for_room(*this);
  return false;
}

void child_root::report_to(fiber& parent, const executor_core& target) noexcept {
  parent_ = &parent;
  // The job is queued at the child's priority, and past any loan, which only a task with a context can have.
  if (parent.home != &target && worker::here()->has_own_queues_of(parent.home) && parent.level == level &&
      parent.context.load(std::memory_order_relaxed) == nullptr) {
    returns_to_ = parent;
  }
  join.observe_from_start(*this);
}

void child_root::root_ended(root& /*ended*/) noexcept {
  if (returns_to_.home != nullptr) {
    returns_to_.home->schedule(*this, return_job, returns_to_.name, 0);
  } else {
    parent_->wake();
  }
}

std::size_t child_root::return_job(void* payload) noexcept {
  fiber* parent = static_cast<child_root&>(**static_cast<fiber**>(payload)).parent_;
  if (parent->state.wake()) worker::resume_job(static_cast<void*>(&parent));
  return sizeof(fiber*);
}

bool child_run::start() {
  fiber& parent = waiting_fiber();
  executor_core& target = ticket_.target();
  root_.level = options_.priority.value_or(parent.level);
  if (task_context::current() != nullptr) [[unlikely]] {
    root_.level = options_.priority.value_or(this_task::effective_priority());
    inherit_context(root_);
  }
  root_.is_retractable = true;
  root_.has_parent = !options_.abandon_on_cancel;
  if (root_.has_parent && parent.home == &target) {
    root_.follow(parent.in_cleanup);
  } else if (root_.has_parent && target.is_stopping() && target.is_awaited_by_own_cleanup()) {
    root_.follow(true);
  }
  root_.place(target, options_.near, options_.node);
  root_.report_to(parent, target);
  root_.submit_to(target, ticket_.use());
  return false;
}

bool child_run::withdraw() noexcept {
  root_.request_cancel();
  // A child that has not started is taken back at once, however long its executor's queue is.
  const bool is_retracted = root_.state.claim();
  if (is_retracted) root_.destroy_work();
  return (is_retracted || options_.abandon_on_cancel) && root_.forget_parent();
}

void child_run::inspect(wait_inspector& dump) const noexcept {
  if (root_.join.has_ended()) {
    dump.has_ended();
  } else {
    dump.awaits_task(root_);
  }
}

void child_run::result() {
  root::fetch(&root_);
  if (root_.result().state == ending::cancelled && waiting_fiber().is_cancelled()) root_.result().raise();
}

}  // namespace heddle::detail
