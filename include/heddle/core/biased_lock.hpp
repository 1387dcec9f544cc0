#pragma once

#include <cstdint>

#include <heddle/core/asymmetric_fence.hpp>
#include <heddle/core/spin_lock.hpp>

namespace heddle::detail {

class biased_lock;

/// A thread, as biased locks know it. It is never freed, since a lock may remember it; a later thread inherits it.
struct alignas(64) lock_user {
  atomic<biased_lock*> inside{nullptr};
};

/// Null except on a worker.
extern HEDDLE_FAST_THREAD_LOCAL lock_user* this_lock_user;

/// A spin lock that costs no atomic operation while one thread has it to itself.
///
/// 1. A thread that takes `lock_` many times running becomes the *favourite*. Only a holder of `lock_` changes that.
/// 2. The favourite enters a `brief` section by setting its `inside`, a light fence, and a look at `favourite_`.
/// 3. Any other thread, once it holds `lock_`, clears `favourite_`, and after a heavy fence waits until that thread is
///    not inside. So either it sees the favourite inside, or the favourite sees that it no longer is one.
/// 4. Leaving is one store: the next holder may destroy the lock at once.
/// 5. So a thread that stores, finds that it `is_favourite` and loads, is ordered as if by fences against one that
///    stores, calls `end_favour` and loads.
class biased_lock : pinned {
 public:
  static constexpr std::uint16_t streak_for_favour = is_model_checked ? 1 : 1024;

  biased_lock() = default;
  /// For a lock that other threads seldom want: the first favour takes a shorter streak.
  explicit biased_lock(std::uint16_t first_streak) noexcept : streak_needed_{first_streak} {}

  /// What a thread does when it finds the lock taken.
  enum class contention : bool {
    spin,
    take_turns,  ///< It stands back first, so that threads that keep meeting have the lock for runs of operations.
  };

  void lock(const lock_user* self = this_lock_user) noexcept {
    lock_.lock();
    if (favourite_.load(relaxed) != nobody) [[unlikely]] {
      dismiss_favourite_unless(self);
    }
  }
  void unlock() noexcept { lock_.unlock(); }

  /// Holds the lock. Only this way of taking it earns favour, and profits from it.
  class [[nodiscard]] brief : pinned {
   public:
    [[gnu::always_inline]] explicit brief(biased_lock& wanted, contention manner = contention::spin,
                                          lock_user* self = this_lock_user) noexcept
        : lock_{wanted}, self_{self}, is_favoured_{wanted.enter_as_favourite(self)} {
      if (!is_favoured_) [[unlikely]] {
        wanted.lock_and_count(self, manner);
      }
    }
    [[gnu::always_inline]] ~brief() {
      if (is_favoured_) [[likely]] {
        if (self_ == nullptr) __builtin_unreachable();  // Null is never the favourite.
        self_->inside.store(nullptr, release);
      } else {
        lock_.unlock();
      }
    }

   private:
    biased_lock& lock_;
    lock_user* self_;
    bool is_favoured_;
  };

  [[nodiscard, gnu::always_inline]] bool is_favourite(const lock_user* self) const noexcept {
    light_fence();
    const bool answer = favours(self);
    light_fence();
    return answer;
  }
  /// Writes nothing if there is no favourite.
  void end_favour(const lock_user* self) noexcept {
    // Whoever holds `lock_` may have cleared the favourite, and not yet fenced.
    if (favourite_.load(seq_cst) == nobody && !lock_.is_locked()) return;
    lock(self);
    favourite_.store(nobody, release);
    unlock();
  }

  /// A hint, from any thread.
  [[nodiscard]] bool was_last_used_by(const lock_user* user) const noexcept { return last_user_.load(relaxed) == user; }

 private:
  static constexpr std::uintptr_t nobody = 1;

  [[nodiscard, gnu::always_inline]] bool favours(const lock_user* user) const noexcept {
    return usually(favourite_.load(relaxed) == reinterpret_cast<std::uintptr_t>(user));
  }

  [[gnu::always_inline]] bool enter_as_favourite(lock_user* self) noexcept {
    // A section can nest in another through an item's constructor, and then takes the long way.
    if (!usually(self != nullptr) || !usually(self->inside.load(relaxed) == nullptr)) return false;
    self->inside.store(this, release);
    if (is_favourite(self)) return true;
    self->inside.store(nullptr, release);
    return false;
  }

  void lock_and_count(lock_user* self, contention manner) noexcept;
  void dismiss_favourite_unless(const lock_user* self) noexcept;

  atomic<std::uintptr_t> favourite_{nobody};
  atomic<lock_user*> last_user_{nullptr};
  std::uint16_t streak_ = 0;
  std::uint16_t streak_needed_ = streak_for_favour;
  spin_lock lock_;
};

}  // namespace heddle::detail
