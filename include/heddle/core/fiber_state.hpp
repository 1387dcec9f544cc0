#pragma once

#include <cstdint>

#include <heddle/core/atomic.hpp>

namespace heddle::detail {

/// Decides which thread may touch a fiber. Nobody ever waits for it.
///
/// 1. A fiber is *held* by at most one party: whoever made it, a queue, or the worker that runs it. Only the holder
///    touches its frames, its operation and its plain fields.
/// 2. The holder lets go only while the fiber waits for an operation. A fiber that has ended stays held for good.
/// 3. Whoever wakes or cancels an unheld fiber becomes its holder, and must queue it.
/// 4. A wake or cancellation that finds it held leaves a mark, and `let_go` hands the mark to the holder.
/// 5. Each wait is woken at most once. Cancellation is never cleared. An *expiry* is like a cancellation of one wait
///    alone, and its holder clears it before the next.
/// 6. A task dump may hold an unheld fiber, to read it. It leaves a mark, which any other holder's `let_go` clears.
class fiber_state {
 public:
  enum class after_wait : std::uint8_t { let_go, woken, cancelled };
  /// What should end the wait early.
  enum class heeding : std::uint8_t { nothing = 0, expiry = 32, both = 32 | 4 };
  enum class finding : std::uint8_t { held, waiting, unmoved };

  explicit fiber_state(bool cancelled = false) noexcept
      : bits_{static_cast<std::uint8_t>(cancelled ? held | cancel_requested : held)} {}

  [[nodiscard, gnu::always_inline]] bool is_cancel_requested() const noexcept {
    return (bits_.load(acquire) & cancel_requested) != 0;
  }

  /// True if the caller became the holder (rule 3).
  [[nodiscard]] bool wake() noexcept {
    std::uint8_t seen = bits_.load(relaxed);
    while (!bits_.compare_exchange_weak(seen, seen | ((seen & held) != 0 ? woken : held), acq_rel, relaxed)) {
    }
    return (seen & held) == 0;
  }

  /// True if the caller became the holder (rule 3).
  [[nodiscard]] bool request_cancel() noexcept {
    return (bits_.fetch_or(held | cancel_requested, acq_rel) & held) == 0;
  }

  /// True if the caller became the holder (rule 3).
  [[nodiscard]] bool expire() noexcept { return (bits_.fetch_or(held | expired, acq_rel) & held) == 0; }
  [[nodiscard]] bool has_expired() const noexcept { return (bits_.load(relaxed) & expired) != 0; }
  void clear_expiry() noexcept { bits_.fetch_and(static_cast<std::uint8_t>(~expired), relaxed); }

  /// Lets go, unless a wake came or something `heeded` did. Then the caller is still the holder.
  [[nodiscard]] after_wait let_go(heeding heeded, bool is_dump = false) noexcept {
    const std::uint8_t cleared = is_dump ? held : held | inspected;
    std::uint8_t seen = bits_.load(acquire);
    while (true) {
      if ((seen & woken) != 0) {
        bits_.fetch_and(static_cast<std::uint8_t>(~woken), relaxed);
        return after_wait::woken;
      }
      if ((seen & static_cast<std::uint8_t>(heeded)) != 0) return after_wait::cancelled;
      if (bits_.compare_exchange_weak(seen, static_cast<std::uint8_t>(seen & ~cleared), acq_rel, acquire)) {
        return after_wait::let_go;
      }
    }
  }

  /// For a dump (rule 6). Unless the fiber was `held` the caller now holds it; `unmoved` if a dump did so last, too.
  [[nodiscard]] finding inspect() noexcept {
    const std::uint8_t seen = bits_.fetch_or(held | inspected, acq_rel);
    if ((seen & held) != 0) return finding::held;
    return (seen & inspected) != 0 ? finding::unmoved : finding::waiting;
  }

  /// Settles a race between starting a queued fiber and taking it back. True for the first caller only.
  [[nodiscard]] bool claim() noexcept { return (bits_.fetch_or(claimed, acq_rel) & claimed) == 0; }

 private:
  static constexpr std::uint8_t held = 1;
  static constexpr std::uint8_t woken = 2;
  static constexpr std::uint8_t cancel_requested = 4;
  static constexpr std::uint8_t claimed = 8;
  static constexpr std::uint8_t inspected = 16;
  static constexpr std::uint8_t expired = 32;
  static_assert(heeding::expiry == heeding{expired} && heeding::both == heeding{expired | cancel_requested});

  atomic<std::uint8_t> bits_;
};

}  // namespace heddle::detail
