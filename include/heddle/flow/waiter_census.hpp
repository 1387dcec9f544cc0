#pragma once

#include <array>
#include <cstdint>

#include <heddle/core/priority.hpp>

namespace heddle::detail {

/// How many wait for a lock at each priority, and so what its holders are lent.
class waiter_census {
 public:
  void add(priority level) noexcept { ++counts_[index_of(level)]; }
  void remove(priority level) noexcept { --counts_[index_of(level)]; }

  /// `low` if there are none.
  [[nodiscard]] priority highest() const noexcept {
    if (counts_[index_of(priority::high)] != 0) return priority::high;
    return counts_[index_of(priority::normal)] != 0 ? priority::normal : priority::low;
  }

 private:
  std::array<std::uint32_t, priority_count> counts_{};
};

}  // namespace heddle::detail
