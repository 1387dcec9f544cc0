#pragma once

#include <array>
#include <cstdint>

#include <heddle/core/timer_entry.hpp>

namespace heddle::detail {

/// A hierarchical timing wheel: arming and disarming take constant time and allocate nothing. Not thread-safe.
///
/// Time is counted in steps of about 33 µs, and a deadline is rounded up to one. An entry lies at the level of the
/// highest base-64 digit in which its step differs from `position_`, in the slot of that digit. So every entry at one
/// level is due before any at the next. An entry leaves with `unlink`; `occupied_` is corrected lazily.
class timer_wheel : pinned {
 public:
  explicit timer_wheel(clock::time_point start) noexcept;

  /// Returns the time from which `advance` will find the entry due.
  clock::time_point insert(timer_entry& entry) noexcept;

  /// Expires every entry that is due at `now`, in order of deadline.
  void advance(clock::time_point now) noexcept;

  /// No entry is due before this time.
  [[nodiscard]] clock::time_point next_due() noexcept;

  /// `visit` may unlink the entry that it is given.
  template <class Visit>
  void for_each(Visit visit) {
    for (auto& level : slots_) {
      for (auto& entries : level) entries.for_each(visit);
    }
  }

 private:
  static constexpr unsigned step_bits = 15;
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned level_count = 9;
  static constexpr std::uint64_t digit_mask = (1U << digit_bits) - 1;

  struct slot {
    intrusive_list<timer_entry>* entries;  ///< Null if the wheel is empty.
    std::uint64_t first_step;
  };

  static std::uint64_t step_of(const timer_entry& entry) noexcept;
  static clock::time_point time_of(std::uint64_t step) noexcept;
  slot earliest() noexcept;

  std::uint64_t position_;
  std::array<std::uint64_t, level_count> occupied_{};
  std::array<std::array<intrusive_list<timer_entry>, digit_mask + 1>, level_count> slots_;
};

}  // namespace heddle::detail
