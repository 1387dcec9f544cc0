#include <heddle/flow/timeout.hpp>

namespace heddle::detail {

void timed_arm::fork(promise_base& parent, timer_service& timers, clock::time_point deadline) noexcept {
  timers_ = &timers;
  timers.arm(*this, deadline);  // The arm is held until it first waits, so an early expiry only marks it.
  group_.fork(*this_runner, parent);
  if (group_.parent().is_cancelled()) group_.cancel_arms();
}

void timed_arm::finish() {
  timers_->disarm(*this);
  if (arm_.result->state == ending::cancelled && !group_.parent().is_cancelled()) throw timed_out{};
}

}  // namespace heddle::detail
