#include "core/queue_limit.hpp"

namespace heddle::detail {

void queue_limit::set(std::size_t limit) noexcept {
  limit_.store(limit);
  admit();
}

bool queue_limit::take_room() noexcept {
  const std::size_t limit = limit_.load();
  std::size_t taken = taken_.load();
  while (limit == 0 || taken < limit) {
    if (taken_.compare_exchange_weak(taken, taken + 1)) return true;
  }
  return false;
}

void queue_limit::leave() noexcept {
  taken_.fetch_sub(1);
  if (has_waiters_.load()) admit();
}

void queue_limit::wait_for_room(queue_ticket& ticket) noexcept {
  wait_queue::access waiters{waiters_};
  waiters.enqueue(ticket);
  has_waiters_.store(true);
  admit(waiters);
}

void queue_limit::open_for_good() noexcept {
  wait_queue::access waiters{waiters_};
  is_open_for_good_ = true;
  admit(waiters);
}

void queue_limit::admit() noexcept {
  wait_queue::access waiters{waiters_};
  admit(waiters);
}

void queue_limit::admit(wait_queue::access& waiters) noexcept {
  if (is_open_for_good_) waiters.wake_all();
  while (waiters.has_waiters()) {
    if (!take_room()) return;
    waiter* const next = waiters.wake_next();
    if (next == nullptr) {  // Those still queued are being withdrawn.
      taken_.fetch_sub(1);
      break;
    }
    static_cast<queue_ticket*>(next)->grant();
  }
  has_waiters_.store(false);
}

}  // namespace heddle::detail
