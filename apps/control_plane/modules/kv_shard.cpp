#include "modules/kv_shard.hpp"

#include <charconv>
#include <limits>
#include <optional>

namespace control_plane {
namespace {

// As in Redis, only the canonical spelling is a number: no blanks, plus sign, leading zero or "-0".
std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with("-0") || (text.starts_with('0') && text.size() > 1)) return std::nullopt;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

void kv_shard::apply(kv_operation& operation) {
  table& values = tables_[(key_hash{}(operation.key) >> 32U) % tables_.size()];  // The low bits chose the shard.
  const auto entry = values.find(operation.key);
  const bool present = entry != values.end();
  const auto store = [&](std::string_view text) {
    auto value = std::make_shared<const std::string>(text);
    if (present) {
      entry->second = std::move(value);
    } else {
      values.emplace(operation.key, std::move(value));
    }
  };

  switch (operation.action) {
    case kv_operation::verb::get:
      if (present) operation.found = entry->second;
      break;
    case kv_operation::verb::set:
      store(operation.new_value);
      break;
    case kv_operation::verb::erase:
      if (present) values.erase(entry);
      operation.number = present ? 1 : 0;
      break;
    case kv_operation::verb::increment:
      if (const auto old = present ? parse_integer(*entry->second) : 0; !old) {
        operation.failure = kv_operation::fault::not_an_integer;
      } else if (*old == std::numeric_limits<std::int64_t>::max()) {
        operation.failure = kv_operation::fault::overflow;
      } else {
        operation.number = *old + 1;
        store(std::to_string(operation.number));
      }
      break;
  }
}

}  // namespace control_plane
