#pragma once

#include <optional>
#include <type_traits>
#include <utility>

namespace heddle::detail {

/// Moves from `*source`, or gives nothing for null.
template <class T>
[[gnu::always_inline]] inline std::optional<T> optional_from(T* source) {
  if constexpr (std::is_scalar_v<T>) {
    // Made in two ways, it would reach GCC's coroutine frame by a load wider than the stores before it, which stalls.
    std::optional<T> made{source != nullptr ? *source : T{}};
    if (source == nullptr) made.reset();
    return made;
  } else {
    if (source == nullptr) return std::nullopt;
    return std::optional<T>{std::in_place, std::move(*source)};
  }
}

}  // namespace heddle::detail
