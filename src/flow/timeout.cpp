#include <heddle/flow/timeout.hpp>

namespace heddle::detail {

bool timed_arm::fork(promise_base& parent, timer_service& timers, clock::time_point deadline) noexcept {
  timers_ = &timers;
  if (this_runner->current->is_overdue() && arms_->top->refuse()) [[unlikely]] {
    this_runner->next = &parent;
    return false;
  }
  timers.arm(*this, deadline);  // The arm is held until it first waits, so an early expiry only marks it.
  if (group_.parent().is_cancelled()) [[unlikely]] {
    arms_->grace_used = group_.parent().grace_used;
    group_.cancel_arms();
  }
  return group_.fork<arm_group::policy::all>(parent, arms_);
}

void timed_arm::finish() {
  timers_->disarm(*this);
  fiber& self = *this_runner->current;
  if (self.is_cancelled()) [[unlikely]] {
    self.grace_used = arms_->grace_used;
  } else if (arms_->result->state == ending::cancelled) {
    throw timed_out{};
  }
}

void wait_timer::throw_withdrawn() const {
  task_.state.clear_expiry();
  throw_if_cancelled(task_);
  throw timed_out{};
}

}  // namespace heddle::detail
