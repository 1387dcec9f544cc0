#pragma once

#include <cstdint>

#include <heddle/core/asymmetric_fence.hpp>
#include <heddle/core/atomic.hpp>

namespace heddle::detail {

/// Lets a deque's owner leave out its fence while nobody steals. Nobody ever waits for another thread.
///
/// 1. The state only counts up: shared, alone, disturbed, shared again. Only the owner leaves *shared*.
/// 2. The owner asks `is_alone` between its store and its load, and fences unless it is.
/// 3. Between its two loads a thief finds that it `is_shared`, or else calls `end`. That returns once the state
///    has been shared, which the owner makes it at its next fence, or failing that the thief after a heavy one. Either
///    way the thief then sees every unfenced store.
class solitude {
 public:
  static constexpr std::uint32_t fences_before_alone = is_model_checked ? 1 : 1024;

  [[nodiscard]] bool is_alone() const noexcept {
    light_fence();
    const bool answer = phase_of(state_.load(relaxed)) == alone;
    light_fence();
    return answer;
  }

  /// For the owner, each time that it has had to fence.
  void note_fence() noexcept {
    if (phase_of(state_.load(relaxed)) == disturbed || ++fences_ == fences_before_alone) [[unlikely]] {
      move_on();
    }
  }

  [[nodiscard]] bool is_shared() const noexcept { return phase_of(state_.load(seq_cst)) == shared; }
  void end() noexcept;

 private:
  static constexpr std::uint64_t shared = 0;
  static constexpr std::uint64_t alone = 1;
  static constexpr std::uint64_t disturbed = 2;
  static constexpr std::uint64_t cycle = 4;

  static constexpr std::uint64_t phase_of(std::uint64_t state) noexcept { return state % cycle; }

  void move_on() noexcept;
  void share(std::uint64_t seen_disturbed) noexcept;

  atomic<std::uint64_t> state_{shared};
  std::uint32_t fences_ = 0;  // The owner's.
};

}  // namespace heddle::detail
