#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace heddle::testing {

/// The number in an environment variable, or `otherwise`. For tests that can be asked to run for longer.
inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no other thread sets variables.
  return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace heddle::testing
