#pragma once

#include <cstdint>

#include <heddle/core/atomic.hpp>

namespace heddle::detail {

/// Whether a mutex is locked, and whether its unlock must look at the waiters.
///
/// 1. Anyone may lock a free word, without the waiters' lock.
/// 2. Only a locked word is flagged, and only under the waiters' lock.
/// 3. A flagged word changes only under that lock. So a waiter that flagged it before queueing is seen by the unlock.
class lock_word {
 public:
  [[nodiscard]] bool try_lock() noexcept { return replace(free, locked); }
  /// False, with nothing changed, if it is flagged.
  [[nodiscard]] bool try_unlock() noexcept { return replace(locked, free); }

  /// A hint.
  [[nodiscard]] bool is_free() const noexcept { return word_.load(relaxed) == free; }
  /// Exact under the waiters' lock, and otherwise a hint.
  [[nodiscard]] bool is_flagged() const noexcept { return word_.load(relaxed) == flagged; }

  // The rest needs the waiters' lock.

  /// True if the caller has locked it. Otherwise it is flagged.
  [[nodiscard]] bool lock_or_flag() noexcept {
    std::uint8_t seen = word_.load(relaxed);
    while (!word_.compare_exchange_weak(seen, seen == free ? locked : flagged, acq_rel, relaxed)) {
    }
    return seen == free;
  }

  /// For the holder.
  void set_flag(bool is_wanted) noexcept { word_.store(is_wanted ? flagged : locked, relaxed); }
  void unlock() noexcept { word_.store(free, release); }

 private:
  static constexpr std::uint8_t free = 0;
  static constexpr std::uint8_t locked = 1;
  static constexpr std::uint8_t flagged = 2;

  bool replace(std::uint8_t from, std::uint8_t to) noexcept {
    return word_.compare_exchange_strong(from, to, acq_rel, relaxed);
  }

  atomic<std::uint8_t> word_{free};
};

}  // namespace heddle::detail
