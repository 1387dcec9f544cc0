#include "core/histogram.hpp"

#include <limits>

namespace heddle::detail {

std::int64_t histogram::middle_of(std::size_t bucket) noexcept {
  const std::size_t shift = std::max<std::size_t>(bucket / per_octave, 1) - 1;
  const std::size_t lowest = (bucket - (shift * per_octave)) << shift;
  return static_cast<std::int64_t>(lowest + ((std::size_t{1} << shift) / 2));
}

void histogram::merge(const histogram& other) noexcept {
  const std::size_t end = other.buckets_in_use();
  for (std::size_t bucket = 0; bucket < end; ++bucket) buckets_[bucket].add(other.buckets_[bucket].get());
  total_.add(other.total_.get());
  max_.set(std::max(max_.get(), other.max_.get()));
}

duration_stats histogram::summary() const noexcept {
  using std::chrono::nanoseconds;
  const std::size_t end = buckets_in_use();
  std::uint64_t count = 0;
  for (std::size_t bucket = 0; bucket < end; ++bucket) count += buckets_[bucket].get();

  std::size_t bucket = 0;
  std::uint64_t below = 0;
  // Called with rising fractions, so one walk serves all.
  const auto quantile = [&](std::uint64_t thousandths) {
    const std::uint64_t rank = ((count * thousandths) + 999) / 1000;
    while (bucket + 1 < bucket_count && below + buckets_[bucket].get() < rank) below += buckets_[bucket++].get();
    return nanoseconds{std::min(middle_of(bucket), max_.get())};
  };
  const auto total = std::min<std::uint64_t>(total_.get(), std::numeric_limits<std::int64_t>::max());
  duration_stats figures{nanoseconds{total}, nanoseconds{max_.get()}, quantile(500), quantile(900),
                         quantile(990),      quantile(999),           count};

  bucket = below = 0;
  for (std::size_t i = 0; i < figures.buckets.size(); ++i) {
    while (bucket < end && middle_of(bucket) <= duration_stats::bucket_bounds[i]) below += buckets_[bucket++].get();
    figures.buckets[i] = below;
  }
  return figures;
}

}  // namespace heddle::detail
