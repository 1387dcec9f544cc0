#include "core/chaos_settings.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>

#include <fmt/format.h>

namespace heddle::detail {
namespace {

std::vector<std::string_view> trimmed_parts(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

}  // namespace

std::optional<std::uint64_t> seed_from_environment() {
  const char* setting = std::getenv("HEDDLE_SEED");  // NOLINT(concurrency-mt-unsafe): Heddle never sets variables.
  if (setting == nullptr || trimmed(setting).empty()) return std::nullopt;
  if (const auto seed = parse_whole_number(setting)) return seed;
  throw std::invalid_argument{
      fmt::format("heddle: HEDDLE_SEED is {:?}; use a whole number below 2^64", std::string_view{setting})};
}

std::uint64_t chaos_seed() {
  static const std::uint64_t chosen = std::random_device{}();
  return seed_from_environment().value_or(chosen);
}

std::uint64_t chaos_seed_for(std::string_view name) { return chaos_seed() ^ std::hash<std::string_view>{}(name); }

void announce_chaos(std::string_view fault, std::string_view setting) {
  const std::string line =
      fmt::format("heddle: chaos is on, {}: {:?}; HEDDLE_SEED={}\n", fault, trimmed(setting), chaos_seed());
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

void chaos_entry::reject(std::string_view advice) const {
  throw std::invalid_argument{fmt::format("heddle: {} has the bad entry {:?}; {}", source, text, advice)};
}

void chaos_entry::require_whole_name() const {
  if (name != "*" && name.contains('*')) reject("write a whole name, or * alone for all others");
}

std::vector<chaos_entry> parse_chaos_list(std::string_view source, std::string_view text, std::string_view form) {
  std::vector<chaos_entry> entries;
  for (const std::string_view part : trimmed_parts(text, ',')) {
    if (part.empty()) continue;
    const std::size_t equals = part.find('=');
    chaos_entry entry{source, part, trimmed(part.substr(0, equals)), {}};
    if (equals == std::string_view::npos || entry.name.empty() || equals + 1 == part.size()) entry.reject(form);
    entry.require_whole_name();
    if (std::ranges::find(entries, entry.name, &chaos_entry::name) != entries.end()) entry.reject("give a name once");
    entry.fields = trimmed_parts(part.substr(equals + 1), ':');
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace heddle::detail
