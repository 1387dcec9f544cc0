#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <heddle/core/stats.hpp>

#include "core/shared_value.hpp"

namespace heddle::detail {

/// Durations in nanoseconds, in eight buckets to each power of two. One writer; any readers.
class histogram {
 public:
  void record(std::int64_t duration, std::uint64_t times = 1) noexcept {
    buckets_[bucket_of(static_cast<std::uint64_t>(duration))].add(times);
    add_to_total(duration * static_cast<std::int64_t>(times));
    if (duration > max_.get()) max_.set(duration);
  }

  /// For time that belongs here, but to no known run.
  void add_to_total(std::int64_t duration) noexcept { total_.add(static_cast<std::uint64_t>(duration)); }

  void merge(const histogram& other) noexcept;
  [[nodiscard]] std::int64_t total() const noexcept { return static_cast<std::int64_t>(total_.get()); }
  [[nodiscard]] duration_stats summary() const noexcept;

 private:
  static constexpr unsigned precision_bits = 3;
  static constexpr std::size_t per_octave = std::size_t{1} << precision_bits;
  static constexpr std::size_t bucket_count = 40 * per_octave;  // Up to 73 minutes.

  static std::size_t bucket_of(std::uint64_t duration) noexcept {
    const auto shift = static_cast<unsigned>(std::bit_width(duration | per_octave)) - precision_bits - 1;
    return std::min<std::size_t>((shift * per_octave) + (duration >> shift), bucket_count - 1);
  }
  static std::int64_t middle_of(std::size_t bucket) noexcept;
  /// The rest are empty, but for a duration that is being recorded. Most histograms use a third or less.
  [[nodiscard]] std::size_t buckets_in_use() const noexcept {
    return bucket_of(static_cast<std::uint64_t>(max_.get())) + 1;
  }

  shared_value<std::uint64_t> total_;
  shared_value<std::int64_t> max_;
  std::array<shared_value<std::uint64_t>, bucket_count> buckets_;
};

}  // namespace heddle::detail
