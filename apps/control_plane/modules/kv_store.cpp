#include "modules/kv_store.hpp"

#include <algorithm>

namespace control_plane {

kv_store::kv_store(heddle::loop_pool& loops) {
  for (std::size_t i = 0; i < loops.size(); ++i) shards_.emplace_back(loops[i]);
}

kv_store::kv_store(heddle::loop& loop) { shards_.emplace_back(loop); }

heddle::task<> kv_store::apply(std::span<kv_operation> operations) {
  const auto home = [this](const kv_operation& operation) { return shard_of(operation.key); };
  const std::size_t first = home(operations.front());
  if (!std::ranges::all_of(operations.subspan(1), [&](const auto& other) { return home(other) == first; })) {
    return apply_across_shards(operations);
  }
  return shards_[first].call("kv.batch", [operations](kv_shard& shard) {
    for (kv_operation& operation : operations) shard.apply(operation);
  });
}

heddle::task<> kv_store::apply_across_shards(std::span<kv_operation> operations) {
  std::vector<std::vector<kv_operation*>> batches(shards_.size());
  for (kv_operation& operation : operations) batches[shard_of(operation.key)].push_back(&operation);

  std::vector<heddle::task<>> calls;
  for (std::size_t i = 0; i < shards_.size(); ++i) {
    if (batches[i].empty()) continue;
    calls.push_back(shards_[i].call("kv.batch", [&batch = batches[i]](kv_shard& shard) {
      for (kv_operation* operation : batch) shard.apply(*operation);
    }));
  }
  co_await heddle::when_all(std::move(calls));
}

std::size_t kv_store::shard_of(std::string_view key) const {
  return shards_.size() == 1 ? 0 : std::hash<std::string_view>{}(key) % shards_.size();
}

}  // namespace control_plane
