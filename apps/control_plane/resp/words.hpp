#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

namespace control_plane::resp {

constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Whether `word` is `lower_case` in any letter case.
constexpr bool spells(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
}

/// Appends the words of an inline request to `words`, by Redis's rules: "double quotes" take \n, \r, \t, \b, \a and
/// \xHH, and 'single quotes' take \'. Words are unescaped in place. False if a quote is left open or runs into a word.
[[nodiscard]] bool split_words(std::span<char> line, std::vector<std::string_view>& words);

}  // namespace control_plane::resp
