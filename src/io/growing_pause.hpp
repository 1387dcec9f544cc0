#pragma once

#include <algorithm>
#include <chrono>

#include <heddle/core/clock.hpp>

namespace heddle::detail {

/// Pauses between attempts at something that the kernel gives no way to wait for.
class growing_pause {
 public:
  [[nodiscard]] bool is_first() const noexcept { return length_.count() == 0; }
  time_span next() noexcept { return length_ = std::clamp(length_ * 2, shortest, longest); }

 private:
  static constexpr std::chrono::milliseconds shortest{1};
  static constexpr std::chrono::milliseconds longest{100};

  std::chrono::milliseconds length_{0};
};

}  // namespace heddle::detail
