#include <heddle/core/wait_queue.hpp>

#include "core/platform.hpp"

namespace heddle {

bool waiter::withdraw() noexcept {
  if (!claim()) return false;
  const spin_lock::guard guard{queue_->lock_};
  unlink();
  return true;
}

void waiter::result() const {
  if (is_orphaned_) detail::throw_misuse("what this task was waiting for was destroyed; it must outlive its waiters");
}

waiter* wait_queue::access::wake_next() noexcept {
  for (waiter* next = queue_.waiters_.first(); next != nullptr; next = queue_.waiters_.after(*next)) {
    if (next->claim()) {
      next->unlink();
      woken_.push_back(*next);
      return next;
    }
  }
  return nullptr;
}

wait_queue::~wait_queue() {
  for (detail::backoff pause;; pause.wait()) {
    access waiters{*this};
    while (waiter* orphan = waiters.wake_next()) orphan->is_orphaned_ = true;
    if (!waiters.has_waiters()) return;
  }
}

}  // namespace heddle
