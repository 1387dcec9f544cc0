#pragma once

#include <cstdint>

#include <heddle/core/label.hpp>
#include <heddle/core/spin_lock.hpp>
#include <heddle/core/wait_stats.hpp>

#include "core/histogram.hpp"

namespace heddle::detail {

/// Counts and times the waits under one name. It lives as long as the process; `label` caps how many there are.
class wait_log : pinned {
 public:
  static wait_log& named(label name);

  explicit wait_log(label name) noexcept : name_{name} {}
  [[nodiscard]] label name() const noexcept { return name_; }

  /// Returns the time, for `end`.
  std::int64_t begin() noexcept;
  void end(std::int64_t since, bool was_cancelled) noexcept;

  /// Fills in all but the name.
  void describe(wait_stats& row) noexcept;

 private:
  label name_;
  spin_lock lock_;
  std::uint64_t begun_ = 0;
  std::uint64_t ended_ = 0;
  std::uint64_t cancelled_ = 0;
  histogram times_;
};

}  // namespace heddle::detail
