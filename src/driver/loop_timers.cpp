#include "driver/loop_timers.hpp"

#include <vector>

#include "core/executor_core.hpp"

namespace heddle::detail {

void loop_timers::insert(timer_entry& entry) noexcept {
  {
    const biased_lock::brief held{lock_};
    const clock::time_point due = wheel_.insert(entry);
    if (due >= next_due()) return;
    next_due_.store(due, std::memory_order_relaxed);
  }
  if (!owner_.is_current()) alarm_.interrupt();
}

void loop_timers::advance(clock::time_point now) noexcept {
  const biased_lock::brief held{lock_};
  wheel_.advance(now);
  next_due_.store(wheel_.next_due(), std::memory_order_relaxed);
}

void loop_timers::discard_for(const executor_core& stopping) noexcept {
  std::vector<timer_entry*> leaving;
  {
    const biased_lock::brief held{lock_};
    wheel_.for_each([&](timer_entry& entry) {
      if (!entry.leaves_with(stopping)) return;
      entry.unlink();
      insist([&] { leaving.push_back(&entry); });
    });
  }
  for (timer_entry* entry : leaving) entry->discard();
}

}  // namespace heddle::detail
