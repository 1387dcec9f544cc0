#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace control_plane {

/// A module turned a request down and changed nothing. The message is meant for the client.
class refusal : public std::invalid_argument {
 public:
  using invalid_argument::invalid_argument;
};

inline void refuse_if_longer(std::string_view what, std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return;
  throw refusal{std::string{what} + " is longer than the limit of " + std::to_string(limit) + " bytes"};
}

}  // namespace control_plane
