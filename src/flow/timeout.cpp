#include <heddle/flow/timeout.hpp>

namespace heddle::detail {

void timed_arm::fork(promise_base& parent, timer_service& timers, clock::time_point deadline) noexcept {
  timers_ = &timers;
  if (this_runner->current->is_overdue() && arm_.top->refuse()) [[unlikely]] {
    this_runner->next = &parent;
    return;
  }
  timers.arm(*this, deadline);  // The arm is held until it first waits, so an early expiry only marks it.
  group_.fork(*this_runner, parent);
  if (group_.parent().is_cancelled()) [[unlikely]] {
    arm_.grace_used = group_.parent().grace_used;
    group_.cancel_arms();
  }
}

void timed_arm::finish() {
  timers_->disarm(*this);
  fiber& self = *this_runner->current;
  if (self.is_cancelled()) [[unlikely]] {
    self.grace_used = arm_.grace_used;
  } else if (arm_.result->state == ending::cancelled) {
    throw timed_out{};
  }
}

}  // namespace heddle::detail
