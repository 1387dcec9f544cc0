#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

namespace control_plane {

/// A stored value. It never changes, so a reader on another loop can hold it without a copy.
using kv_value = std::shared_ptr<const std::string>;

/// One operation on one key, and room for its result. It borrows its text from the caller.
struct kv_operation {
  enum class verb : std::uint8_t { get, set, erase, increment };
  enum class fault : std::uint8_t { none, not_an_integer, overflow };

  verb action;
  std::string_view key;
  std::string_view new_value{};

  kv_value found{};         // get: null if the key is absent
  std::int64_t number = 0;  // erase: keys removed; increment: the new value
  fault failure = fault::none;
};

/// The keys that one loop owns.
class kv_shard {
 public:
  void apply(kv_operation& operation);

 private:
  struct key_hash {
    using is_transparent = void;
    // Not noexcept, which makes libstdc++ keep each key's hash instead of working it out again at every probe.
    std::size_t operator()(std::string_view key) const { return std::hash<std::string_view>{}(key); }
  };
  using table = std::unordered_map<std::string, kv_value, key_hash, std::equal_to<>>;

  // Growing a table holds the loop, heartbeats and all, for a time in proportion to its size. So there are many.
  std::array<table, 251> tables_;
};

}  // namespace control_plane
