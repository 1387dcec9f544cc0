#include <heddle/flow/broadcast_state.hpp>

#include <algorithm>

#include "flow/counts.hpp"

namespace heddle::detail {

broadcast_state::broadcast_state(std::size_t capacity, when_slow policy, label name)
    : slots_(checked_count(capacity, "a broadcast's capacity", 1)), policy_{policy}, waiters_{name} {}

bool broadcast_state::send(broadcast_waiter& self, bool may_wait) noexcept {
  self.is_done = false;
  wait_queue::access waiters{waiters_};
  if (is_closed_) return true;
  if (is_full() && policy_ == when_slow::wait) {
    if (may_wait) waiters.enqueue(self);
    may_have_senders_ = true;
    return false;
  }
  publish(waiters, self);
  return true;
}

void broadcast_state::publish(wait_queue::access& waiters, broadcast_waiter& sender) noexcept {
  sender.is_done = true;
  if (receivers_ == 0) {
    sender.message = sender.seal();
    return;
  }
  if (is_full()) ++oldest_;
  slot& newest = slots_[end_++ % slots_.size()];
  sender.message = std::exchange(newest.message, sender.seal());
  newest.unread = receivers_;
  const auto is_behind = [this](const broadcast_waiter& each) {
    return each.position != nullptr && *each.position != end_;
  };
  while (auto* const receiver = waiters.wake_first<broadcast_waiter>(is_behind)) try_read(*receiver);
}

bool broadcast_state::receive(broadcast_waiter& self, bool may_wait) noexcept {
  wait_queue::access waiters{waiters_};
  if (try_read(self)) {
    admit_senders(waiters);
    return true;
  }
  if (is_closed_) return true;
  if (may_wait) waiters.enqueue(self);
  return false;
}

bool broadcast_state::try_read(broadcast_waiter& receiver) noexcept {
  std::uint64_t& position = *receiver.position;
  receiver.is_done = position != end_;
  if (!receiver.is_done) return false;
  receiver.missed = std::max(position, oldest_) - position;
  receiver.message = read(position);
  return true;
}

shared_message broadcast_state::read(std::uint64_t& position) noexcept {
  position = std::max(position, oldest_);
  slot& next = slots_[position++ % slots_.size()];
  if (--next.unread != 0) return next.message;
  while (oldest_ != end_ && slots_[oldest_ % slots_.size()].unread == 0) ++oldest_;
  return std::move(next.message);
}

void broadcast_state::admit_senders(wait_queue::access& waiters) noexcept {
  while (may_have_senders_ && !is_full()) {
    auto* const sender = waiters.wake_first<broadcast_waiter>([](const auto& each) { return !each.position; });
    may_have_senders_ = sender != nullptr;
    if (sender != nullptr) publish(waiters, *sender);
  }
}

std::uint64_t broadcast_state::subscribe() noexcept {
  const wait_queue::access waiters{waiters_};
  ++receivers_;
  return end_;
}

void broadcast_state::unsubscribe(std::uint64_t& position) noexcept {
  const std::uint64_t until = [&] {
    wait_queue::access waiters{waiters_};
    while (waiters.wake_first<broadcast_waiter>([&](const auto& each) { return each.position == &position; })) {
    }
    --receivers_;
    return end_;
  }();
  while (true) {
    shared_message unread;  // Destroyed outside the lock.
    wait_queue::access waiters{waiters_};
    if (std::max(position, oldest_) >= until) return;
    unread = read(position);
    admit_senders(waiters);
  }
}

void broadcast_state::close() noexcept {
  wait_queue::access waiters{waiters_};
  is_closed_ = true;
  waiters.wake_all();
}

std::size_t broadcast_state::receivers() noexcept {
  const wait_queue::access waiters{waiters_};
  return receivers_;
}

}  // namespace heddle::detail
