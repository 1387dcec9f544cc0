#include "io/failure.hpp"

#include <fmt/format.h>

namespace heddle::detail {

std::string quoted_input(std::string_view text) {
  constexpr std::size_t longest = 4096;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace heddle::detail
