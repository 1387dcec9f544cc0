#pragma once

#include <chrono>
#include <type_traits>

#include <heddle/core/compiler.hpp>

namespace heddle {

/// The monotonic clock behind every timer. Its time points are those of `std::chrono::steady_clock`.
struct clock {
  using duration = std::chrono::nanoseconds;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::steady_clock::time_point;
  static constexpr bool is_steady = true;

  static time_point now() noexcept;
};

/// A length of time that converts from any `std::chrono` duration. It rounds up, and saturates instead of overflowing.
class time_span {
 public:
  constexpr time_span() noexcept = default;

  template <class Rep, class Period>
  constexpr time_span(std::chrono::duration<Rep, Period> length) noexcept : length_{saturate(length)} {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  time_span(Number /*length*/) {
    static_assert(detail::never<Number>, "heddle: a time needs a unit, as in 100ms or std::chrono::seconds{n}");
  }

  [[nodiscard]] constexpr clock::duration get() const noexcept { return length_; }

  /// The time this long after `start`; never before `start`.
  [[nodiscard]] constexpr clock::time_point after(clock::time_point start) const noexcept {
    if (length_ <= clock::duration::zero()) return start;
    return start > clock::time_point::max() - length_ ? clock::time_point::max() : start + length_;
  }

 private:
  template <class Rep, class Period>
  static constexpr clock::duration saturate(std::chrono::duration<Rep, Period> length) noexcept {
    constexpr double limit = 9e18;
    const double nanoseconds = std::chrono::duration<double, std::nano>{length}.count();
    if (nanoseconds >= limit) return clock::duration::max();
    if (!(nanoseconds > -limit)) return clock::duration::min();  // NaN too
    if constexpr (std::nano::den % Period::den == 0) {
      return std::chrono::ceil<clock::duration>(length);
    } else {  // Integer conversion from such a period could overflow on the way.
      return std::chrono::ceil<clock::duration>(std::chrono::duration<long double, Period>{length});
    }
  }

  clock::duration length_{};
};

}  // namespace heddle
