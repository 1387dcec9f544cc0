#include <heddle/core/timer.hpp>

#include "core/worker.hpp"

namespace heddle::detail {

delayed_call::~delayed_call() {
  if (home_ != nullptr) home_->drop();
}

delayed_call* delayed_call::schedule(executor_core& home, clock::time_point due, label name, priority level) {
  timer_service* timers = worker::own_timers_of(&home);
  try {
    if (timers == nullptr) {
      home.require_not_inherited();
      timers = &home.timers();
    }
  } catch (...) {
    destroy_callable();
    delete this;
    throw;
  }
  home.retain();
  home_ = &home;
  name_ = name;
  level_ = level;
  timers->arm(*this, due);
  // Looking only now closes the race with a stop, which sets its flag before it discards the timers.
  if (!home.is_stopping() || !cancel()) return this;
  drop();
  return nullptr;
}

bool delayed_call::cancel() noexcept {
  // With no atomic operation, and few instructions that need this object, one cancellation's cache misses overlap with
  // those of the next.
  locked_timers* const own = worker::own_timers_of(home_);
  if (own == nullptr && home_->is_inherited()) return false;
  if (own != nullptr ? own->disarm(*this) : home_->timers().disarm(*this)) [[likely]] {  // Only its first call throws.
    was_disarmed_ = true;
  } else if (!was_taken_ || !claim()) {
    return false;
  }
  if (needs_destroying_) destroy_callable();
  return true;
}

void delayed_call::drop() noexcept {
  std::uint32_t seen = state_.load(std::memory_order_acquire);
  while (seen != (one_reference | claimed) && !(seen == one_reference && was_disarmed_)) {
    if (state_.compare_exchange_weak(seen, seen - one_reference, std::memory_order_acq_rel)) return;
  }
  delete this;
}

void delayed_call::run() noexcept {
  if (claim()) {
    try {
      call();
    } catch (...) {
      report_handler_failure();
    }
    destroy_callable();
  }
  drop();
}

void delayed_call::expire() noexcept {
  retain();
  was_taken_ = true;
  auto run_call = [this] { run(); };
  job_request request = job_type<decltype(run_call)>::request(run_call, name_, level_, admission::unless_ended);
  request.due = ticks_of(deadline());
  // An executor discards its timers before it ends. One armed later is in `schedule`, which is about to cancel it.
  if (!insist([&] { return home_->submit(request); })) drop();
}

bool delayed_call::leaves_with(const executor_core& stopping) noexcept {
  if (home_ != &stopping) return false;
  retain();
  return was_taken_ = true;
}

void delayed_call::discard() noexcept {
  if (claim()) destroy_callable();
  drop();
}

}  // namespace heddle::detail
