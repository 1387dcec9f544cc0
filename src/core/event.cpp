#include <heddle/core/event.hpp>

namespace heddle {

bool event::wait_operation::start() noexcept {
  if (event_.is_set()) return true;
  wait_queue::access waiters{event_.waiters_};
  if (event_.is_set()) return true;
  waiters.enqueue(*this);
  return false;
}

void event::set() noexcept {
  wait_queue::access waiters{waiters_};
  is_set_.store(true, std::memory_order_release);
  waiters.wake_all();
}

void event::reset() noexcept {
  const wait_queue::access waiters{waiters_};
  is_set_.store(false, std::memory_order_relaxed);
}

}  // namespace heddle
