#pragma once

#include <memory>

#include <heddle/core/wait_queue.hpp>
#include <heddle/flow/waiter_census.hpp>

namespace heddle {

/// A lock for one writer or many readers, served strictly in order of arrival: a waiting writer keeps later readers
/// out. While tasks wait, every holder is lent the highest of their priorities. It must outlive its guards and waiters.
class shared_mutex : detail::pinned {
  struct hold;
  struct end_hold {
    void operator()(hold* ended) const noexcept;
  };
  using hold_pointer = std::unique_ptr<hold, end_hold>;

 public:
  /// Holds the mutex, in either way, until it is destroyed or unlocked, on any thread.
  class [[nodiscard("the mutex is unlocked when this is destroyed")]] guard {
   public:
    guard() noexcept = default;
    guard(guard&& other) noexcept;
    guard& operator=(guard other) noexcept {
      hold_.swap(other.hold_);
      return *this;
    }

    void unlock() noexcept { hold_.reset(); }
    explicit operator bool() const noexcept { return hold_ != nullptr; }

   private:
    friend class shared_mutex;
    explicit guard(hold_pointer held) noexcept : hold_{std::move(held)} {}

    hold_pointer hold_;
  };

  class [[nodiscard("nothing is locked until this is awaited")]] lock_operation final : public waiter {
   public:
    lock_operation(shared_mutex& wanted, bool is_exclusive) noexcept : mutex_{wanted}, is_exclusive_{is_exclusive} {}

    bool start(bool may_wait = true);
    guard result();

   private:
    friend class shared_mutex;
    void withdrawn(wait_queue::access& waiters) noexcept override;
    void inspect(detail::wait_inspector& dump) const noexcept override;

    shared_mutex& mutex_;
    bool is_exclusive_;
    priority level_ = priority::normal;
    hold_pointer hold_;
  };

  shared_mutex() = default;
  /// With a name, its waits are counted in `wait_snapshot`.
  explicit shared_mutex(label name) : waiters_{name} {}

  /// Each gives a `guard`. A cancelled lock holds nothing. Throws `std::logic_error` if the task would wait for a guard
  /// of its own that it has not moved.
  lock_operation lock() noexcept { return {*this, true}; }
  lock_operation lock_shared() noexcept { return {*this, false}; }

  /// An empty guard instead of waiting. Any thread.
  guard try_lock() { return try_now(lock()); }
  guard try_lock_shared() { return try_now(lock_shared()); }

 private:
  static guard try_now(lock_operation attempt) { return attempt.start(false) ? attempt.result() : guard{}; }

  [[nodiscard]] bool has_room_for(bool is_exclusive) const noexcept;
  void grant(lock_operation& asker) noexcept;
  void admit(wait_queue::access& waiters) noexcept;
  void update_loans() noexcept;

  detail::intrusive_list<hold> holds_;
  bool is_exclusive_ = false;
  priority lent_ = priority::low;
  detail::waiter_census census_;
  wait_queue waiters_;
};

}  // namespace heddle
