#include <heddle/flow/shared_mutex.hpp>

#include <atomic>

#include <heddle/core/this_task.hpp>

namespace heddle {

struct shared_mutex::hold : detail::list_link, detail::block_allocated {
  shared_mutex* granted_by = nullptr;
  task_ref task = task_ref::current();
  std::atomic<const void*> branch{nullptr};  ///< Set only while the guard is known to be in that branch's frames.
  priority_loan loan;
};

void shared_mutex::end_hold::operator()(hold* ended) const noexcept {
  const std::unique_ptr<hold> owned{ended};
  if (ended->granted_by == nullptr) return;
  wait_queue::access waiters{ended->granted_by->waiters_};
  ended->unlink();
  ended->granted_by->admit(waiters);
}

shared_mutex::guard::guard(guard&& other) noexcept : hold_{std::move(other.hold_)} {
  if (hold_) hold_->branch.store(nullptr, std::memory_order_relaxed);
}

bool shared_mutex::lock_operation::start(bool may_wait) {
  hold_.reset(new hold);
  level_ = this_task::effective_priority();
  wait_queue::access waiters{mutex_.waiters_};
  if (!waiters.has_waiters() && mutex_.has_room_for(is_exclusive_)) {
    mutex_.grant(*this);
    return true;
  }
  if (!may_wait) return false;
  mutex_.holds_.for_each([](const hold& each) {
    if (!this_task::holds_up(each.branch.load(std::memory_order_relaxed))) return;
    detail::throw_misuse("this task already holds the shared_mutex that it would wait for; pass the guard down");
  });
  waiters.enqueue(*this);
  mutex_.census_.add(level_);
  mutex_.update_loans();
  return false;
}

shared_mutex::guard shared_mutex::lock_operation::result() {
  waiter::result();
  hold_->branch.store(this_task::branch(), std::memory_order_relaxed);
  return guard{std::move(hold_)};
}

void shared_mutex::lock_operation::withdrawn(wait_queue::access& waiters) noexcept {
  mutex_.census_.remove(level_);
  mutex_.admit(waiters);
}

// A reader that is queued behind a writer waits for the other readers too.
void shared_mutex::lock_operation::inspect(detail::wait_inspector& dump) const noexcept {
  waiter::inspect(dump);
  const wait_queue::access waiters{mutex_.waiters_};
  if (hold_->granted_by != nullptr) return;
  mutex_.holds_.for_each(
      [&](const hold& each) { dump.awaits_lock(each.branch.load(std::memory_order_relaxed), each.task.id()); });
}

bool shared_mutex::has_room_for(bool is_exclusive) const noexcept {
  return holds_.empty() || (!is_exclusive && !is_exclusive_);
}

void shared_mutex::grant(lock_operation& asker) noexcept {
  hold& granted = *asker.hold_;
  granted.granted_by = this;
  granted.loan.lend(granted.task, lent_);
  holds_.push_back(granted);
  is_exclusive_ = asker.is_exclusive_;
}

void shared_mutex::admit(wait_queue::access& waiters) noexcept {
  const auto fits = [this](const lock_operation& next) { return has_room_for(next.is_exclusive_); };
  while (auto* const next = waiters.wake_next_if<lock_operation>(fits)) {
    census_.remove(next->level_);
    grant(*next);
  }
  update_loans();
}

void shared_mutex::update_loans() noexcept {
  if (std::exchange(lent_, census_.highest()) == census_.highest()) return;
  holds_.for_each([this](hold& each) { each.loan.lend(each.task, lent_); });
}

}  // namespace heddle
