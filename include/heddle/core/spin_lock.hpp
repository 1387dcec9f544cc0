#pragma once

#include <heddle/core/atomic.hpp>
#include <heddle/core/compiler.hpp>

namespace heddle {

/// Spins for a microsecond or two, without touching memory: long enough for a thread on another core to do a run of
/// operations while the cache lines stay with it.
void stand_back() noexcept;

/// A lock for a few instructions' worth of work. A waiter spins, then yields, then sleeps, so a holder that was
/// preempted always gets to run. `unlock` is one store: the next holder may destroy the lock at once.
class spin_lock : detail::pinned {
 public:
  void lock() noexcept {
    if (locked_.exchange(true, detail::acquire)) [[unlikely]] {
      lock_contended();
    }
  }
  [[nodiscard]] bool try_lock() noexcept { return !locked_.exchange(true, detail::acquire); }
  void unlock() noexcept { locked_.store(false, detail::release); }
  /// If false, the caller sees all that the last holder did.
  [[nodiscard]] bool is_locked() const noexcept { return locked_.load(detail::acquire); }

  /// `std::lock_guard`, without the cost of including <mutex>.
  class [[nodiscard]] guard : pinned {
   public:
    explicit guard(spin_lock& lock) noexcept : lock_{lock} { lock_.lock(); }
    ~guard() { lock_.unlock(); }

   private:
    spin_lock& lock_;
  };

 private:
  void lock_contended() noexcept;

  detail::atomic<bool> locked_{false};
};

}  // namespace heddle
