#include <heddle/flow/channel.hpp>

#include <algorithm>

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

channel_state::channel_state(const item_type& type, std::size_t capacity, label name)
    : ring_{type}, capacity_{checked_capacity(capacity)}, waiters_{name} {}

channel_state::exclusive::exclusive(channel_state& channel) noexcept : access{channel.waiters_}, channel_{channel} {
  channel_.send_lock_.lock();
}

channel_state::exclusive::~exclusive() {
  channel_.ring_.allow(has_waiters() ? 0 : channel_.room());
  channel_.send_lock_.unlock();
}

bool channel_state::pause_in_stream(channel_side side) noexcept {
  // Items that pass earn pauses, which can be saved up to outlast an interrupt or a waking at the other end.
  constexpr std::uint32_t items_per_pause = 32;
  constexpr std::uint32_t most_saved = 64 * items_per_pause;
  const bool is_sending = side == channel_side::sending;
  const auto passed = static_cast<std::uint32_t>(is_sending ? ring_.pushed() : ring_.popped());
  std::atomic<std::uint32_t>& spent = spent_on_pauses_[index_of(side)];
  const std::uint32_t saved = std::min(passed - spent.load(std::memory_order_relaxed), most_saved);
  const bool is_other_end_here =
      is_sending ? waiters_.was_last_used_here() : send_lock_.was_last_used_by(this_lock_user);
  if (saved < items_per_pause || is_other_end_here) return false;
  spent.store(passed - saved + items_per_pause, std::memory_order_relaxed);
  stand_back();
  return true;
}

bool channel_state::send(channel_waiter& self, void* item, item_mover move_to, bool may_wait) {
  exclusive waiters{*this};
  self.item = item;
  self.move_to = move_to;
  self.is_done = false;
  if (is_closed_) return true;
  if (const channel_waiter* const receiver = wake_next_of(waiters, channel_side::receiving)) {
    move_to(receiver->item, item);
    return self.is_done = true;
  }
  if (ring_.size() < capacity_) {
    ring_.reserve(std::max(ring_.size() + 1, std::min(capacity_, fewest_slots)));
    ring_.push(item, move_to);
    return self.is_done = true;
  }
  if (may_wait) waiters.enqueue(self);
  return false;
}

bool channel_state::receive(channel_waiter& self, void* place, bool may_wait) noexcept {
  exclusive waiters{*this};
  self.item = place;
  if (ring_.size() != 0) {
    ring_.pop(self.item);
    admit_senders(waiters);
    return self.is_done = true;
  }
  if (const channel_waiter* const sender = wake_next_of(waiters, channel_side::sending)) {
    sender->move_to(self.item, sender->item);
    return self.is_done = true;
  }
  if (is_closed_) return true;
  if (may_wait) waiters.enqueue(self);
  return false;
}

void channel_state::admit_senders(exclusive& waiters) noexcept {
  while (ring_.size() < room()) {
    const channel_waiter* const sender = wake_next_of(waiters, channel_side::sending);
    if (sender == nullptr) return;
    ring_.push(sender->item, sender->move_to);
  }
}

std::size_t channel_state::room() const noexcept { return is_closed_ ? 0 : std::min(capacity_, ring_.slots()); }

void channel_state::set_capacity(std::size_t capacity) {
  checked_capacity(capacity);
  exclusive waiters{*this};
  // Memory for every waiting sender comes first, since admitting them must not fail halfway.
  ring_.reserve(std::min(capacity, ring_.size() + waiters.count()));
  capacity_ = capacity;
  admit_senders(waiters);
}

void channel_state::close() noexcept {
  exclusive waiters{*this};
  close(waiters);
}

void channel_state::close(exclusive& waiters) noexcept {
  is_closed_ = true;
  waiters.wake_all();
}

bool channel_state::is_closed() noexcept {
  const wait_queue::access waiters{waiters_};
  return is_closed_;
}

std::size_t channel_state::size() noexcept {
  const exclusive waiters{*this};
  return ring_.size();
}

std::size_t channel_state::capacity() noexcept {
  const wait_queue::access waiters{waiters_};
  return capacity_;
}

void channel_state::drop_end(channel_side side) noexcept {
  if (ends_[index_of(side)].fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  item_ring unreceived{ring_.type()};  // Destroyed last and unlocked: its items may hold ends of this very channel.
  {
    exclusive waiters{*this};
    if (side == channel_side::receiving) ring_.swap(unreceived);
    close(waiters);
    if (!std::exchange(is_one_side_gone_, true)) return;
  }
  delete this;
}

}  // namespace heddle::detail
