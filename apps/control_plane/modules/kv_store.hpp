#pragma once

#include <heddle/heddle.hpp>
#include <span>
#include <vector>

#include "modules/kv_shard.hpp"

namespace control_plane {

/// A key-value store, sharded by key. Any task may use it.
class kv_store {
 public:
  /// One shard on each loop of the pool.
  explicit kv_store(heddle::loop_pool& loops);
  /// A single shard.
  explicit kv_store(heddle::loop& loop);

  /// Runs one or more operations and fills in their results, with one call to each shard that they touch. Operations on
  /// the same key run in the order given; shards work side by side.
  heddle::task<> apply(std::span<kv_operation> operations);

 private:
  heddle::task<> apply_across_shards(std::span<kv_operation> operations);
  [[nodiscard]] std::size_t shard_of(std::string_view key) const;

  std::vector<heddle::owned<kv_shard>> shards_;
};

}  // namespace control_plane
