#include <heddle/flow/channel.hpp>

#include <algorithm>
#include <bit>

#include "flow/counts.hpp"

namespace heddle::detail {
namespace {

constexpr std::size_t fewest_slots = 8;

std::size_t checked_capacity(std::size_t capacity) { return checked_count(capacity, "a channel's capacity"); }

channel_waiter* wake_next_of(wait_queue::access& waiters, channel_side side) noexcept {
  auto* const woken = waiters.wake_next_if<channel_waiter>([side](const auto& next) { return next.side == side; });
  if (woken != nullptr) woken->is_done = true;
  return woken;
}

}  // namespace

void require_batch_size(std::size_t limit) {
  if (limit == 0) throw std::invalid_argument{"heddle: a batch needs a size of at least 1"};
}

item_ring::~item_ring() {
  while (size() != 0) type_.destroy(pop(type_.size));
  ::operator delete(memory_, type_.alignment);
}

void item_ring::reserve(std::size_t count) {
  if (count <= slots_) return;
  item_ring larger{type_};
  larger.slots_ = std::bit_ceil(count);
  larger.memory_ = static_cast<std::byte*>(::operator new(larger.slots_ * type_.size, type_.alignment));
  for (std::size_t position = head_; position != tail_; ++position) {
    type_.move_to(larger.push(type_.size), at(position, type_.size));
  }
  swap(larger);
}

void item_ring::swap(item_ring& other) noexcept {
  std::swap(head_, other.head_);
  std::swap(tail_, other.tail_);
  std::swap(slots_, other.slots_);
  std::swap(memory_, other.memory_);
}

channel_state::channel_state(const item_type& type, std::size_t capacity, label name)
    : capacity_{checked_capacity(capacity)}, ring_{type}, waiters_{name} {}

bool channel_state::send(channel_waiter& self, void* item, bool may_wait) {
  wait_queue::access waiters{waiters_};
  self.item = item;
  self.is_done = false;
  if (is_closed_) return true;
  const item_type& type = ring_.type();
  if (const channel_waiter* const receiver = wake_next_of(waiters, channel_side::receiving)) {
    type.move_to(receiver->item, self.item);
    return self.is_done = true;
  }
  if (ring_.size() < capacity_) {
    ring_.reserve(std::max(ring_.size() + 1, std::min(capacity_, fewest_slots)));
    note_room();
    type.move_to(ring_.push(type.size), self.item);
    return self.is_done = true;
  }
  if (may_wait) waiters.enqueue(self);
  return false;
}

bool channel_state::receive(channel_waiter& self, void* place, bool may_wait) noexcept {
  wait_queue::access waiters{waiters_};
  self.item = place;
  const item_type& type = ring_.type();
  if (ring_.size() != 0) {
    void* const first = ring_.pop(type.size);
    type.move_to(self.item, first);
    type.destroy(first);
    admit_senders(waiters);
    return self.is_done = true;
  }
  if (const channel_waiter* const sender = wake_next_of(waiters, channel_side::sending)) {
    type.move_to(self.item, sender->item);
    return self.is_done = true;
  }
  if (is_closed_) return true;
  if (may_wait) waiters.enqueue(self);
  return false;
}

void channel_state::admit_senders(wait_queue::access& waiters) noexcept {
  while (ring_.size() < ready_room_) {
    const channel_waiter* const sender = wake_next_of(waiters, channel_side::sending);
    if (sender == nullptr) return;
    ring_.type().move_to(ring_.push(ring_.type().size), sender->item);
  }
}

void channel_state::note_room() noexcept { ready_room_ = is_closed_ ? 0 : std::min(capacity_, ring_.slots()); }

void channel_state::set_capacity(std::size_t capacity) {
  checked_capacity(capacity);
  wait_queue::access waiters{waiters_};
  // Memory for every waiting sender comes first, since admitting them must not fail halfway.
  ring_.reserve(std::min(capacity, ring_.size() + waiters.count()));
  capacity_ = capacity;
  note_room();
  admit_senders(waiters);
}

void channel_state::close() noexcept {
  wait_queue::access waiters{waiters_};
  close(waiters);
}

void channel_state::close(wait_queue::access& waiters) noexcept {
  is_closed_ = true;
  note_room();
  waiters.wake_all();
}

bool channel_state::is_closed() noexcept {
  const wait_queue::access waiters{waiters_};
  return is_closed_;
}

std::size_t channel_state::size() noexcept {
  const wait_queue::access waiters{waiters_};
  return ring_.size();
}

std::size_t channel_state::capacity() noexcept {
  const wait_queue::access waiters{waiters_};
  return capacity_;
}

void channel_state::add_end(channel_side side) noexcept {
  const wait_queue::access waiters{waiters_};
  ++(side == channel_side::sending ? senders_ : receivers_);
}

void channel_state::drop_end(channel_side side) noexcept {
  item_ring unreceived{ring_.type()};  // Destroyed last and unlocked: its items may hold ends of this very channel.
  {
    wait_queue::access waiters{waiters_};
    if (--(side == channel_side::sending ? senders_ : receivers_) != 0) return;
    if (side == channel_side::receiving) ring_.swap(unreceived);
    close(waiters);
    if (senders_ + receivers_ != 0) return;
  }
  delete this;
}

}  // namespace heddle::detail
