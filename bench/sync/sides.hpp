#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "harness/row.hpp"
#include "pool/sides.hpp"

namespace bench {

/// Each name ends in the number of threads.
std::vector<row> sync_rows();

/// The sizes that both sides of a row use.
namespace sync_work {

inline constexpr std::size_t channel_capacity = 1024;
inline constexpr std::size_t contenders = 100;

/// For each sender or contender.
inline std::size_t share_of(effort amount, std::size_t parties) { return amount.count(2'000'000 / parties); }
inline std::size_t pipeline_items(effort amount) { return amount.count(500'000); }

constexpr std::uint64_t scramble(std::uint64_t item) { return (item ^ (item >> 7U)) * 0x9E3779B97F4A7C15; }
/// Depends on the order of the items.
constexpr std::uint64_t fold(std::uint64_t digest, std::uint64_t item) { return (digest * 31) + item; }

constexpr std::uint64_t pipeline_digest(std::size_t items) {
  std::uint64_t digest = 0;
  for (std::size_t i = 0; i < items; ++i) digest = fold(digest, scramble(i));
  return digest;
}

}  // namespace sync_work

namespace heddle_sync {
double channel(effort amount, std::size_t threads, std::size_t pairs);
pool_sampler mutex, pipeline;
}  // namespace heddle_sync

namespace tbb_sync {
pool_sampler pipeline;
}  // namespace tbb_sync

}  // namespace bench
