#pragma once

#include <bit>
#include <cstdint>

#include <heddle/core/atomic.hpp>

namespace heddle::detail {

class root;
struct fiber;

/// Told once, on the root's executor, that a root has ended.
class root_observer {
 public:
  virtual void root_ended(root& ended) noexcept = 0;
  /// The task that cannot end before the root does.
  [[nodiscard]] virtual const fiber* parent_task() const noexcept { return nullptr; }

 protected:
  ~root_observer() = default;
};

/// The meeting of a root's executor, which ends it, and its one owner, who wants the result.
///
/// 1. The executor writes the result and then calls `end`, once. After that it touches the root only if it was
///    abandoned.
/// 2. The owner reads the result only after `has_ended`, a failed `observe`, or a call to its observer.
/// 3. Whoever comes second, of `end` and `abandon`, destroys the root.
/// 4. An observer that `unobserve` fails to remove is about to be called, and must stay alive until then.
class join_state {
 public:
  struct ending {
    root_observer* observer;
    bool is_abandoned;
  };

  [[nodiscard]] bool has_ended() const noexcept { return word_.load(acquire) == ended; }

  [[nodiscard]] bool is_abandoned() const noexcept { return word_.load(acquire) == abandoned; }

  /// Only while the observer cannot be removed.
  [[nodiscard]] root_observer& observer() const noexcept { return *std::bit_cast<root_observer*>(word_.load(acquire)); }

  /// False if the root has ended.
  [[nodiscard]] bool observe(root_observer& observer) noexcept { return replace(running, word_of(observer)); }
  /// Only before the root is submitted.
  void observe_from_start(root_observer& observer) noexcept { word_.store(word_of(observer), relaxed); }
  [[nodiscard]] bool unobserve(root_observer& observer) noexcept { return replace(word_of(observer), running); }

  /// False if the root has ended (rule 3). No observer may be set.
  [[nodiscard]] bool abandon() noexcept { return !has_ended() && replace(running, abandoned); }
  /// `abandon`, while no other thread can call `end`.
  [[nodiscard]] bool abandon_at_home() noexcept {
    return word_.load(acquire) == running && (word_.store(abandoned, relaxed), true);
  }

  [[nodiscard]] ending end() noexcept {
    std::uintptr_t seen = word_.load(acquire);
    if (seen != abandoned) seen = word_.exchange(ended, acq_rel);
    return {seen > abandoned ? std::bit_cast<root_observer*>(seen) : nullptr, seen == abandoned};
  }

 private:
  static constexpr std::uintptr_t running = 0;
  static constexpr std::uintptr_t ended = 1;
  static constexpr std::uintptr_t abandoned = 2;

  static std::uintptr_t word_of(root_observer& observer) noexcept { return std::bit_cast<std::uintptr_t>(&observer); }
  bool replace(std::uintptr_t from, std::uintptr_t to) noexcept {
    return word_.compare_exchange_strong(from, to, acq_rel, acquire);
  }

  atomic<std::uintptr_t> word_{running};
};

}  // namespace heddle::detail
