#include <heddle/core/sleep.hpp>

#include <stdexcept>

#include <fmt/format.h>

#include "core/worker.hpp"

namespace heddle {

bool sleep_operation::start() { return begin(deadline() <= clock::now()); }

bool sleep_operation::begin(bool is_due) {
  if (is_due) {
    complete();
  } else {
    waiting_fiber().home->timers().arm(*this, deadline());
  }
  return false;
}

bool sleep_operation::withdraw() noexcept { return waiting_fiber().home->timers().disarm(*this); }

void sleep_operation::expire() noexcept {
  detail::fiber& sleeper = waiting_fiber();
  const std::int64_t due = detail::ticks_of(deadline());
  if (sleeper.state.wake()) detail::worker::resume(sleeper, due);
}

bool delay_operation::start() {
  set_deadline(detail::deadline_after(delay_));
  return begin(delay_.get() <= clock::duration::zero());
}

interval::interval(time_span period)
    : period_{detail::checked_period(period, "interval")}, due_{period_.after(clock::now())} {}

bool interval::tick::start() {
  set_deadline(owner_.due_);
  return sleep_operation::start();
}

void interval::tick::result() noexcept { owner_.due_ = detail::next_tick(owner_.due_, clock::now(), owner_.period_); }

namespace detail {

clock::time_point next_tick(clock::time_point due, clock::time_point now, time_span period) noexcept {
  const clock::time_point on_schedule = period.after(due);
  return on_schedule > now ? on_schedule : period.after(now);
}

time_span checked_period(time_span period, const char* user) {
  if (period.get() > clock::duration::zero()) return period;
  throw std::invalid_argument{
      fmt::format("heddle: {} needs a period above zero, but got {} ns", user, period.get().count())};
}

}  // namespace detail
}  // namespace heddle
