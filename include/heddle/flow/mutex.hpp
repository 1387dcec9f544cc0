#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include <heddle/core/this_task.hpp>
#include <heddle/core/try_first.hpp>
#include <heddle/core/wait_queue.hpp>
#include <heddle/flow/waiter_census.hpp>

namespace heddle {

/// A lock that may be held across `co_await`, between tasks on any executors. It must outlive its guards and waiters.
///
/// Waiters are served in order of arrival. A running task may take a free mutex before the first of them has woken,
/// but then that waiter is handed it next. While tasks wait, the holder is lent the highest of their priorities.
class mutex : detail::pinned {
 public:
  /// Holds the mutex until it is destroyed or unlocked, on any thread.
  class [[nodiscard("the mutex is unlocked when this is destroyed")]] guard {
   public:
    guard() noexcept = default;
    guard(guard&& other) noexcept : held_{std::exchange(other.held_, nullptr)} {
      // It may be on its way to another task, and then the one that locked may rightly wait for it.
      if (held_ != nullptr) held_->holding_branch_.store(nullptr, std::memory_order_relaxed);
    }
    guard& operator=(guard other) noexcept {
      std::swap(held_, other.held_);
      return *this;
    }
    [[gnu::always_inline]] ~guard() {
      if (held_ != nullptr) held_->release();
    }

    /// Does nothing if it holds none.
    void unlock() noexcept {
      if (held_ != nullptr) std::exchange(held_, nullptr)->release();
    }
    explicit operator bool() const noexcept { return held_ != nullptr; }

   private:
    friend class mutex;
    friend class condition_variable;
    explicit guard(mutex& held) noexcept : held_{&held} {}

    mutex* held_ = nullptr;
  };

  class [[nodiscard("nothing is locked until this is awaited")]] lock_operation : public try_first<lock_operation> {
   public:
    explicit lock_operation(mutex& wanted) noexcept : mutex_{wanted} {}

    [[gnu::always_inline]] bool try_now() noexcept { return mutex_.try_take(detail::this_runner->current); }
    task<> wait() { return mutex_.take_slowly(); }
    guard result() noexcept { return guard{mutex_}; }

   private:
    mutex& mutex_;
  };

  mutex() = default;
  /// With a name, its waits are counted in `wait_snapshot`.
  explicit mutex(label name) : waiters_{name} {}

  /// Gives a `guard`. A cancelled lock holds nothing. Throws `std::logic_error` if the task holds the mutex already,
  /// in a guard that it has not moved.
  lock_operation lock() noexcept { return lock_operation{*this}; }

  /// An empty guard if the mutex is held. Any thread.
  guard try_lock() noexcept { return try_take() ? guard{*this} : guard{}; }

  /// The `this_task::id` of the task that locked it; zero if it is free or a plain thread did. Any thread.
  [[nodiscard]] std::uint64_t holder() noexcept;

  template <class Unguarded = void>
  void unlock() {
    static_assert(detail::never<Unguarded>,
                  "heddle: only its guard unlocks a heddle::mutex; write auto guard = co_await mutex.lock()");
  }

 private:
  friend class condition_variable;
  class turn;

  /// Only a locked mutex is flagged. Its unlock must then look at the waiters.
  enum class state : std::uint8_t { free, locked, flagged };

  /// Exact under the waiters' lock, which the next two need, and otherwise a hint.
  [[nodiscard]] state word() const noexcept { return word_.load(std::memory_order_relaxed); }
  void set_word(state next) noexcept { word_.store(next, std::memory_order_relaxed); }
  bool replace(state from, state to) noexcept {
    if (word() != from) [[unlikely]] {
      return false;
    }
    set_word(to);
    return true;
  }

  [[gnu::always_inline]] bool try_take(const detail::fiber* taker = detail::acting_fiber()) noexcept {
    const auto take = [this]() __attribute__((always_inline)) { return replace(state::free, state::locked); };
    if (!detail::usually(word() == state::free) || !detail::usually(waiters_.try_locked(take))) return false;
    if (!detail::usually(taker != nullptr) || !detail::usually(holder_.is_task_of(*taker))) note_new_holder();
    holding_branch_.store(taker, std::memory_order_relaxed);
    return true;
  }

  [[gnu::always_inline]] void release() noexcept {
    holding_branch_.store(nullptr, std::memory_order_relaxed);
    if (!waiters_.try_locked([this]() __attribute__((always_inline)) { return replace(state::locked, state::free); }))
        [[unlikely]] {
      unlock_slowly();
    }
  }

  task<> take_slowly();
  bool spin() noexcept;
  void note_new_holder() noexcept;
  void unlock_slowly() noexcept;
  void update_loan() noexcept;

  std::atomic<state> word_{state::free};
  std::atomic<const void*> holding_branch_{nullptr};  // Set only while the guard is known to be in its frames.
  task_ref holder_;  // Or the last one. Written with the mutex and the waiters' lock held; read with either.

  // Guarded by the waiters' lock.
  std::optional<priority> roused_;  // Of the waiter that was woken to try again, until it does.
  detail::waiter_census census_;
  priority_loan loan_;
  wait_queue waiters_;
};

}  // namespace heddle
