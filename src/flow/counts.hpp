#pragma once

#include <cstddef>
#include <stdexcept>

#include <fmt/format.h>

namespace heddle::detail {

/// Refuses a count that is below `least`, or that was negative before it became a `size_t`.
inline std::size_t checked_count(std::size_t count, const char* what, std::ptrdiff_t least = 0) {
  const auto as_signed = static_cast<std::ptrdiff_t>(count);
  if (as_signed >= least) return count;
  throw std::invalid_argument{fmt::format("heddle: {} must be at least {}, but is {}", what, least, as_signed)};
}

}  // namespace heddle::detail
