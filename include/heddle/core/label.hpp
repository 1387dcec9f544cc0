#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>

#include <heddle/core/compiler.hpp>

namespace heddle {

namespace detail {
template <class Text>
concept run_time_text = !std::is_array_v<Text> && std::is_convertible_v<const Text&, std::string_view>;
}

/// The name under which a handler or task is counted. One word in size, and valid for the life of the process.
class label {
 public:
  /// Run-time names past this many, in the whole process, are all counted as `overflow_name`.
  static constexpr std::size_t max_interned = 4096;
  /// A longer run-time name is cut to this many bytes.
  static constexpr std::size_t max_length = 200;
  static constexpr std::string_view overflow_name = "(overflow)";

  /// No name: whatever takes the label supplies its default.
  constexpr label() noexcept = default;

  /// A literal costs nothing. For text made at run time, write `label{text}`.
  template <std::size_t Size>
  consteval label(const char (&literal)[Size]) noexcept : key_{literal} {}

  /// Interns a run-time name, under a lock: keep the label if it is used often.
  explicit label(std::string_view text);
  template <std::size_t Size>
  explicit label(char (&text)[Size]) : label{std::string_view{text}} {}
  template <class Text>
    requires detail::run_time_text<Text> && std::is_object_v<Text>  // The more constrained, so it beats the next.
  explicit label(const Text& text) : label{std::string_view{text}} {}

  template <class Text>
    requires detail::run_time_text<Text>
  label(const Text& /*text*/) {
    static_assert(detail::never<Text>, "heddle: a name is a literal; for run-time text write heddle::label{text}");
  }

  /// Reads as `file.cpp:line`.
  label(std::source_location site) noexcept
      : key_{std::bit_cast<const char*>(std::bit_cast<std::uintptr_t>(site) | site_tag)} {}

  [[nodiscard]] std::string text() const;

  [[nodiscard]] constexpr label value_or(label fallback) const noexcept { return key_ != nullptr ? *this : fallback; }

  /// Equal keys mean equal text. The reverse does not hold: the same literal may lie at two addresses.
  [[nodiscard]] std::uintptr_t key() const noexcept { return std::bit_cast<std::uintptr_t>(key_); }

 private:
  // No user-space address has this bit set.
  static constexpr std::uintptr_t site_tag = std::uintptr_t{1} << 63U;

  const char* key_ = nullptr;
};

}  // namespace heddle
