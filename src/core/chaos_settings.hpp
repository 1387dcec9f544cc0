#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/typed_text.hpp"

// What every kind of injected fault shares: the seed, the announcement, and lists such as "node.beat=100:5000,*=0:50".
namespace heddle::detail {

/// HEDDLE_SEED, unless it is unset or blank. Throws `std::invalid_argument` if it is not a whole number.
std::optional<std::uint64_t> seed_from_environment();

/// HEDDLE_SEED, or else a random number that is chosen once for the process. Throws as above.
std::uint64_t chaos_seed();

/// The seed for the rule of one name, so that what it draws does not depend on how often other rules draw.
std::uint64_t chaos_seed_for(std::string_view name);

/// Says on standard error that `fault`, such as "delaying handlers", is on, with its `setting` and the seed.
void announce_chaos(std::string_view fault, std::string_view setting);

/// One `name=value` of a list. It points into the arguments of `parse_chaos_list`.
struct chaos_entry {
  /// Throws `std::invalid_argument`, which names the source, quotes the entry and ends with `advice`.
  [[noreturn]] void reject(std::string_view advice) const;
  /// Rejects a name that looks like a pattern.
  void require_whole_name() const;

  std::string_view source;
  std::string_view text;
  std::string_view name;
  std::vector<std::string_view> fields;  ///< The value, split at colons, without spaces around the parts.
};

/// Skips spaces and empty entries. Rejects an entry that lacks a name or a value, advising `form`, and a name given
/// twice. `source` is the variable or function that the text came from.
std::vector<chaos_entry> parse_chaos_list(std::string_view source, std::string_view text, std::string_view form);

template <class Rule>
using chaos_rules = std::map<std::string, Rule, std::less<>>;

/// The rule for exactly `name`, else that for `*`, else null.
template <class Rule>
Rule* find_chaos_rule(chaos_rules<Rule>& rules, std::string_view name) noexcept {
  auto found = rules.find(name);
  if (found == rules.end()) found = rules.find(std::string_view{"*"});
  return found != rules.end() ? &found->second : nullptr;
}

}  // namespace heddle::detail
