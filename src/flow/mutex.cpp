#include <heddle/flow/mutex.hpp>

// Handing the mutex from waiter to waiter would cost a wake-up for each lock, and the queue would never empty. So an
// unlock usually frees it and *rouses* the first waiter to try again, while running tasks go on taking it.
//
// 1. One waiter at most is roused. Until it has tried, unlocks may ignore waiters that do not outrank it; its try
//    flags the word again if any are left. It tries even if it has been cancelled.
// 2. The mutex is handed over instead if the first waiter has tried in vain, so that none starves; or if a later one
//    outranks it, since only a holder is lent priority.
// 3. There is a loan only while the word is flagged, so no unlock leaves one behind.
namespace heddle {

class mutex::turn final : public waiter {
 public:
  explicit turn(mutex& wanted) noexcept : mutex_{wanted} {}

  bool start() noexcept {
    wait_queue::access waiters{mutex_.waiters_};
    if (try_under_lock(waiters)) return true;
    has_tried ? waiters.enqueue_first(*this) : waiters.enqueue(*this);
    mutex_.census_.add(level);
    mutex_.update_loan();
    return false;
  }

  /// In place of `start`, for a roused waiter that has been cancelled.
  void try_last_time() noexcept {
    wait_queue::access waiters{mutex_.waiters_};
    if (!try_under_lock(waiters)) end_prolonged_wait(true);
  }

  void rouse() noexcept {
    is_roused = true;
    prolong_wait();
  }

  task_ref task = task_ref::current();
  priority level = priority::normal;
  bool is_roused = false;
  bool has_tried = false;
  bool holds = false;

 private:
  bool try_under_lock(wait_queue::access& waiters) noexcept {
    has_tried = std::exchange(is_roused, false);
    if (has_tried) mutex_.roused_.reset();
    level = this_task::effective_priority();
    holds = mutex_.word() == state::free;
    if (holds) {
      mutex_.set_word(waiters.has_waiters() ? state::flagged : state::locked);
      mutex_.holder_ = task;
      end_prolonged_wait(false);
    } else if (!mutex_.roused_ || *mutex_.roused_ > level) {
      mutex_.set_word(state::flagged);
    }
    mutex_.update_loan();
    return holds;
  }

  void withdrawn(wait_queue::access& /*waiters*/) noexcept override {
    mutex_.census_.remove(level);
    mutex_.update_loan();
  }

  void inspect(detail::wait_inspector& dump) const noexcept override {
    waiter::inspect(dump);
    dump.awaits_lock(mutex_.holding_branch_.load(std::memory_order_relaxed), mutex_.holder());
  }

  mutex& mutex_;
};

task<> mutex::take_slowly() {
  detail::throw_if_cancelled();
  if (this_task::holds_up(holding_branch_.load(std::memory_order_relaxed))) {
    detail::throw_misuse("this task already holds the mutex that it is locking; pass the guard down instead");
  }
  if (try_take() || spin()) co_return;

  turn mine{*this};
  while (!mine.holds) {
    try {
      co_await mine;
    } catch (const cancelled&) {
      if (mine.is_roused) mine.try_last_time();
      if (!mine.holds) throw;
    }
  }
  holding_branch_.store(this_task::branch(), std::memory_order_relaxed);
}

/// Worth it only while the holder may be running, and nobody is queued ahead.
bool mutex::spin() noexcept {
  constexpr int rounds = 2;
  for (int round = 0; round < rounds; ++round) {
    if (word() == state::flagged || waiters_.was_last_used_here()) return false;
    stand_back();
    if (try_take()) return true;
  }
  return false;
}

void mutex::note_new_holder() noexcept {
  task_ref self = task_ref::current();
  const wait_queue::access waiters{waiters_};
  std::swap(holder_, self);
  update_loan();
}

void mutex::unlock_slowly() noexcept {
  wait_queue::access waiters{waiters_};
  const priority highest = census_.highest();
  const bool may_ignore = roused_ && *roused_ <= highest;
  auto* const next = may_ignore ? nullptr : static_cast<turn*>(waiters.wake_next());
  if (next != nullptr) {
    census_.remove(next->level);
    next->holds = next->has_tried || highest < next->level || roused_.has_value();
    if (!next->holds) next->rouse();
  }
  if (next != nullptr && next->holds) {
    holder_ = next->task;
    set_word(waiters.has_waiters() ? state::flagged : state::locked);
  } else {
    if (next != nullptr) roused_ = next->level;
    set_word(state::free);
  }
  update_loan();
}

void mutex::update_loan() noexcept {
  loan_.lend(holder_, word() == state::flagged ? census_.highest() : priority::low);
}

std::uint64_t mutex::holder() noexcept {
  const wait_queue::access waiters{waiters_};
  return word() == state::free ? 0 : holder_.id();
}

}  // namespace heddle
