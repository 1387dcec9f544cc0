#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include <heddle/core/priority.hpp>

namespace heddle::detail {

/// Chooses the priority to serve next: the highest that has work, except that while they have work, normal gets at
/// least one run in 32 and low one in 64.
class level_picker {
 public:
  /// `occupied` has a bit for each level with work, and is not zero.
  std::size_t pick(unsigned occupied) noexcept {
    auto chosen = static_cast<std::size_t>(std::countr_zero(occupied));
    if ((occupied & (occupied - 1)) == 0) [[likely]] {
      return chosen;
    }
    for (std::size_t level = chosen + 1; level < priority_count; ++level) {
      if ((occupied & bit_of(level)) != 0 && ++passed_over_[level] >= patience[level]) chosen = level;
    }
    passed_over_[chosen] = 0;
    return chosen;
  }

 private:
  // Normal asks one early, since low may take the very turn that it asks for.
  static constexpr std::array<unsigned, priority_count> patience{0, 31, 64};

  std::array<unsigned, priority_count> passed_over_{};
};

}  // namespace heddle::detail
