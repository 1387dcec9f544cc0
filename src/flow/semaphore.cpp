#include <heddle/flow/semaphore.hpp>

#include "flow/counts.hpp"

namespace heddle {

semaphore::permit semaphore::permit::split(std::size_t count) {
  if (count > count_) {
    throw std::invalid_argument{fmt::format("heddle: cannot split {} units from a permit for {}", count, count_)};
  }
  count_ -= count;
  return {source_, count};
}

semaphore::acquire_operation::acquire_operation(semaphore& source, std::size_t count)
    : source_{source}, count_{detail::checked_count(count, "the count to acquire")} {}

bool semaphore::acquire_operation::start(bool may_wait) noexcept {
  wait_queue::access waiters{source_.waiters_};
  if (count_ <= source_.available_ && (count_ == 0 || !waiters.has_waiters())) {
    source_.available_ -= count_;
    return true;
  }
  if (may_wait) waiters.enqueue(*this);
  return false;
}

semaphore::semaphore(std::size_t units, label name)
    : available_{detail::checked_count(units, "a semaphore's count")}, waiters_{name} {}

semaphore::permit semaphore::try_acquire(std::size_t count) {
  acquire_operation attempt = acquire(count);
  return attempt.start(false) ? attempt.result() : permit{};
}

void semaphore::release(std::size_t count) { give(detail::checked_count(count, "the count to release")); }

std::size_t semaphore::available() noexcept {
  const wait_queue::access waiters{waiters_};
  return available_;
}

void semaphore::give(std::size_t count) noexcept {
  wait_queue::access waiters{waiters_};
  available_ += count;
  admit(waiters);
}

void semaphore::admit(wait_queue::access& waiters) noexcept {
  const auto fits = [this](const acquire_operation& next) { return next.count_ <= available_; };
  while (const auto* const next = waiters.wake_next_if<acquire_operation>(fits)) available_ -= next->count_;
}

}  // namespace heddle
