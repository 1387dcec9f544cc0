#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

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
  const_bytes(const void* data, std::size_t size) noexcept : data_{static_cast<const char*>(data)}, size_{size} {}

  template <detail::byte_range Range>
  const_bytes(Range&& range) noexcept  // NOLINT(bugprone-forwarding-reference-overload): copying means the same.
      : const_bytes{std::data(range), std::size(range)} {
    using element = std::remove_extent_t<std::remove_reference_t<Range>>;
    if constexpr (std::is_same_v<element, const char> || std::is_same_v<element, const char8_t>) {
      if (data_[size_ - 1] == '\0') --size_;
    }
  }

  template <class Text>
    requires std::is_same_v<Text, const char*> || std::is_same_v<Text, char*>
  const_bytes(const Text& text) noexcept : const_bytes{std::string_view{text}} {}

  [[nodiscard]] const char* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  const char* data_;
  std::size_t size_;
};

}  // namespace heddle
