#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include <heddle/core/compiler.hpp>

namespace heddle {
namespace detail {

template <class T>
concept byte_like =
    std::is_same_v<std::remove_const_t<T>, char> || std::is_same_v<std::remove_const_t<T>, std::byte> ||
    std::is_same_v<std::remove_const_t<T>, unsigned char> || std::is_same_v<std::remove_const_t<T>, char8_t>;

template <class Range>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

template <class Range>
concept byte_range = byte_like<element_of<Range>> && requires(Range& range) { std::size(range); };

template <class T>
concept literal_character = std::is_same_v<T, char> || std::is_same_v<T, char8_t>;

/// Has the type of a string literal.
template <class T>
concept literal_like =
    std::is_array_v<T> && std::is_const_v<T> && literal_character<std::remove_cv_t<std::remove_extent_t<T>>>;

template <class T>
concept c_string = std::is_same_v<T, const char*> || std::is_same_v<T, char*>;

// A failed constant evaluation has no message of its own, but compilers print these two names.
struct unless_it_is_a_literal_pass_a_const_char_array_as_std_span_or_string_view {};
void this_array_is_no_literal_so_pass_it_as_std_span_or_string_view();

}  // namespace detail

/// Memory to read into: a span, array, vector or string of `char`, `unsigned char` or `std::byte`. It owns nothing.
class mutable_bytes {
 public:
  mutable_bytes(void* data, std::size_t size) noexcept : data_{static_cast<char*>(data)}, size_{size} {}

  template <detail::byte_range Range>
    requires(!std::is_const_v<detail::element_of<Range>>)
  mutable_bytes(Range&& range) noexcept  // NOLINT(bugprone-forwarding-reference-overload): copying means the same.
      : mutable_bytes{std::data(range), std::size(range)} {}

  [[nodiscard]] char* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  char* data_;
  std::size_t size_;
};

/// Bytes to write: whatever `mutable_bytes` takes, a string view, or a C string or literal without its terminator. It
/// owns nothing.
class const_bytes {
 public:
  const_bytes() noexcept = default;
  const_bytes(const void* data, std::size_t size) noexcept : data_{data}, size_{size} {}

  template <detail::byte_range Range>
    requires(!detail::literal_like<std::remove_reference_t<Range>>)
  const_bytes(Range&& range) noexcept  // NOLINT(bugprone-forwarding-reference-overload): copying means the same.
      : const_bytes{std::data(range), std::size(range)} {}

  /// Only a literal loses its last zero. Any other array of `const char` that may end in one does not compile, since
  /// that could be data: pass it as a `std::span` for every byte, or as a `std::string_view` for its text.
  template <detail::literal_character Char, std::size_t Size,
            class Cure = detail::unless_it_is_a_literal_pass_a_const_char_array_as_std_span_or_string_view>
  consteval const_bytes(const Char (&text)[Size], std::type_identity_t<Cure> /*cure*/ = {}) noexcept
      : data_{text}, size_{Size} {
    if (text[Size - 1] != 0) return;
    // Of all addresses, GCC and Clang call only a literal's constant.
    if (!__builtin_constant_p(&text[0])) detail::this_array_is_no_literal_so_pass_it_as_std_span_or_string_view();
    --size_;
  }

  template <detail::c_string Text>
  const_bytes(const Text& text) noexcept : const_bytes{std::string_view{text}} {}

  /// Only names a mistake.
  template <class Value>
    requires(std::is_arithmetic_v<Value> || (std::is_pointer_v<Value> && !detail::c_string<Value>))
  const_bytes(const Value& /*value*/) noexcept {
    if constexpr (detail::byte_like<Value>) {
      static_assert(detail::never<Value>,
                    "heddle: a character is not a buffer; write it in double quotes, or as {&c, 1}");
    } else {
      static_assert(detail::never<Value>,
                    "heddle: a pointer and a size go in braces, as in write_all({data, size}); to write a number, use "
                    "std::to_string");
    }
  }

  [[nodiscard]] const char* data() const noexcept { return static_cast<const char*>(data_); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  const void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace heddle
