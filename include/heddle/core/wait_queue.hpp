#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stop_token>

#include <heddle/core/atomic.hpp>
#include <heddle/core/biased_lock.hpp>
#include <heddle/core/clock.hpp>
#include <heddle/core/intrusive_list.hpp>
#include <heddle/core/operation.hpp>
#include <heddle/core/spin_lock.hpp>

namespace heddle {

class waiter;

namespace detail {
class blocked_waiter;
class wait_log;
}  // namespace detail

/// The waiters of one primitive, in order of arrival, and the lock that guards them and the primitive's own state.
/// Declare it after that state, so that it is destroyed first.
///
/// 1. A waiter is claimed once: by an `access`, which then completes it, or by its own `withdraw`.
/// 2. A `withdraw` that loses does not touch the queue, so the queue may die as soon as its waiters are woken.
/// 3. One that wins unlinks itself under the lock, and the queue's destructor waits for that.
/// 4. Waiters are completed only after the lock is released, so a woken task may destroy the primitive.
class wait_queue : detail::pinned {
 public:
  wait_queue() = default;
  /// With a name, its waits are counted in `wait_snapshot`.
  explicit wait_queue(label name);
  ~wait_queue();

  /// Holds the lock. Each `wake_` member takes a waiter out, so that it can no longer be cancelled, and wakes it when
  /// this access ends. Until then the caller may hand it a result. They give null if there is none to take.
  class [[nodiscard]] access : pinned {
   public:
    explicit access(wait_queue& queue) noexcept : queue_{queue} { queue_.lock_.lock(); }
    ~access() {
      queue_.lock_.unlock();
      if (!woken_.empty()) complete_woken();
    }

    /// Whether anything is queued, counting waiters that are just being withdrawn.
    [[nodiscard]] bool has_waiters() const noexcept { return !queue_.waiters_.empty(); }
    /// How many are, found by walking the queue.
    [[nodiscard]] std::size_t count() const noexcept;

    /// Call from `start`, and return false from it.
    void enqueue(waiter& arriving) noexcept;
    /// The same, ahead of all others.
    void enqueue_first(waiter& returning) noexcept;

    waiter* wake_next() noexcept;
    void wake_all() noexcept;

    /// Takes the first waiter only if `accepts` it, so that none overtakes another. All must be `Waiter`s.
    template <class Waiter>
    Waiter* wake_next_if(auto accepts) noexcept {
      for (waiter* next = after(nullptr); next != nullptr; next = after(next)) {
        if (!accepts(static_cast<const Waiter&>(*next))) break;
        if (wake(*next)) return static_cast<Waiter*>(next);
      }
      return nullptr;
    }

    /// Takes the first waiter that `accepts`, wherever it stands. All must be `Waiter`s.
    template <class Waiter>
    Waiter* wake_first(auto accepts) noexcept {
      for (waiter* next = after(nullptr); next != nullptr; next = after(next)) {
        if (accepts(static_cast<const Waiter&>(*next)) && wake(*next)) return static_cast<Waiter*>(next);
      }
      return nullptr;
    }

   private:
    /// The next waiter that is not being withdrawn; after null, the first.
    waiter* after(const waiter* previous) const noexcept;
    bool wake(waiter& queued) noexcept;
    void note_arrival(waiter& arriving) noexcept;
    void complete_woken() noexcept;

    wait_queue& queue_;
    detail::intrusive_list<waiter> woken_;
  };

  /// A fast path: unless anything is queued, calls `attempt`, which may not throw, under the lock and gives its answer.
  /// A worker that has the primitive to itself needs no atomic operation for this. Threads that keep meeting here take
  /// turns in runs, which is several times faster than alternating.
  [[gnu::always_inline]] bool try_while_empty(auto attempt) noexcept {
    const detail::biased_lock::brief held{lock_, detail::biased_lock::contention::take_turns};
    return waiters_.empty() && attempt();
  }

  /// Like `try_while_empty`, but whether or not anything is queued, and without taking turns.
  [[gnu::always_inline]] bool try_locked(auto attempt) noexcept {
    const detail::biased_lock::brief held{lock_};
    return attempt();
  }

  /// A hint: whether the last fast path ran on the calling thread.
  [[nodiscard]] bool was_last_used_here() const noexcept { return lock_.was_last_used_by(detail::this_lock_user); }

 private:
  friend class waiter;

  detail::wait_log* log_ = nullptr;
  detail::atomic<std::size_t>* leaving_ = nullptr;  ///< Set by the destructor: how many it waits for (rule 3).
  detail::intrusive_list<waiter> waiters_;
  detail::biased_lock lock_;
};

/// An operation that waits its turn in a `wait_queue`. Cancellation takes it out of the queue.
class waiter : public operation, public detail::list_link {
 public:
  bool withdraw() noexcept override;
  void inspect(detail::wait_inspector& dump) const noexcept override;

  /// Throws `std::logic_error` if the queue was destroyed during the wait.
  void result() const;

 protected:
  waiter() noexcept {}  // NOLINT(modernize-use-equals-default): that would have `queued_` zeroed.
  waiter(const waiter& other) noexcept : operation{other}, list_link{other} {}
  ~waiter() = default;

  /// Called under the lock once cancellation has taken this out of the queue, in case others can now go on.
  virtual void withdrawn(wait_queue::access& /*waiters*/) noexcept {}

  /// For a waiter that is being woken only to try again: in the statistics its wait goes on, into the next if it is
  /// queued again, and otherwise until `end_prolonged_wait`. Both are called under the lock.
  void prolong_wait() noexcept { is_prolonged_ = true; }
  void end_prolonged_wait(bool was_cancelled) noexcept;

 private:
  friend class wait_queue;
  friend class detail::blocked_waiter;

  bool claim() noexcept { return !claimed_.exchange(true, detail::acq_rel); }

  struct {
    wait_queue* queue;
    detail::wait_log* log;
    std::int64_t since;
  } queued_;                                  ///< Set on arrival.
  detail::blocked_waiter* thread_ = nullptr;  ///< Null if it is a task that waits.
  detail::atomic<bool> claimed_{false};
  bool is_orphaned_ = false;
  bool is_prolonged_ = false;
};

/// What may end a plain thread's wait early. The operation then did not happen.
struct block_options {
  time_span timeout = clock::duration::max();  ///< Throws `timed_out`.
  std::stop_token stop{};                      ///< Throws `cancelled`.
};

namespace detail {
void block_thread(waiter& awaited, bool (*start)(waiter&), const block_options& options);
}

/// Runs a `waiter` on the calling thread, blocking it, and gives the result. Throws `std::logic_error` on a loop or
/// pool thread.
template <std::derived_from<waiter> Waiter>
decltype(auto) block_on_waiter(Waiter awaited, const block_options& options = {}) {
  detail::block_thread(awaited, [](waiter& self) { return static_cast<Waiter&>(self).start(); }, options);
  return awaited.result();
}

template <detail::defers_operation Awaited>
auto block_on_waiter(Awaited awaited, const block_options& options = {}) {
  return block_on_waiter(detail::operation_of(awaited), options);
}

}  // namespace heddle
