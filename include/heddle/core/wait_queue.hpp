#pragma once

#include <cstdint>

#include <heddle/core/atomic.hpp>
#include <heddle/core/intrusive_list.hpp>
#include <heddle/core/operation.hpp>
#include <heddle/core/spin_lock.hpp>

namespace heddle {

class wait_queue;

/// An operation that waits its turn in a `wait_queue`. Cancellation takes it out of the queue.
class waiter : public operation, public detail::list_link {
 public:
  bool withdraw() noexcept override;

  /// Throws `std::logic_error` if the queue was destroyed during the wait.
  void result() const;

 protected:
  waiter() = default;
  waiter(const waiter& other) noexcept : operation{other}, list_link{other} {}
  ~waiter() = default;

 private:
  friend class wait_queue;

  bool claim() noexcept { return !claimed_.exchange(true, detail::acq_rel); }

  wait_queue* queue_ = nullptr;
  detail::atomic<bool> claimed_{false};
  bool is_orphaned_ = false;
};

/// The waiters of one primitive, in order of arrival, and the lock that guards them and the primitive's own state.
///
/// 1. A waiter is claimed once: by `access::wake_next`, which then completes it, or by its own `withdraw`.
/// 2. A `withdraw` that loses does not touch the queue, so the queue may die as soon as its waiters are woken.
/// 3. One that wins unlinks itself under the lock, and the queue's destructor waits for that.
/// 4. Waiters are completed only after the lock is released, so a woken task may destroy the primitive.
class wait_queue : detail::pinned {
 public:
  wait_queue() = default;
  ~wait_queue();

  /// Holds the lock.
  class [[nodiscard]] access : pinned {
   public:
    explicit access(wait_queue& queue) noexcept : queue_{queue} { queue_.lock_.lock(); }
    ~access() {
      queue_.lock_.unlock();
      while (waiter* woken = woken_.pop_front()) woken->complete();
    }

    /// Whether anything is queued, counting waiters that are just being withdrawn.
    [[nodiscard]] bool has_waiters() const noexcept { return !queue_.waiters_.empty(); }

    /// Call from `start`, and return false from it.
    void enqueue(waiter& arriving) noexcept {
      arriving.queue_ = &queue_;
      arriving.claimed_.store(false, detail::relaxed);
      queue_.waiters_.push_back(arriving);
    }

    /// Takes the first waiter, which can no longer be cancelled, and wakes it when this access ends. Until then the
    /// caller may hand it a result. Null if there is none.
    waiter* wake_next() noexcept;

    void wake_all() noexcept {
      while (wake_next() != nullptr) {
      }
    }

   private:
    wait_queue& queue_;
    detail::intrusive_list<waiter> woken_;
  };

 private:
  friend class waiter;

  spin_lock lock_;
  detail::intrusive_list<waiter> waiters_;
};

}  // namespace heddle
