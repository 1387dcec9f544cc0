#pragma once

#include <array>
#include <cstddef>
#include <functional>

#include "patterns/service.hpp"

namespace bench::patterns {

/// Hands a request to the service, from a plain thread.
using submit_request = std::function<void(request&)>;
/// Submits every request of a run, each when it is due.
using client = std::function<void(const submit_request&)>;

struct arrangement {
  const char* name;
  /// Starts the service with `threads` threads for computing, runs the client, and returns once all is answered.
  void (*serve)(std::size_t threads, const client& send_all);
};

extern const std::array<arrangement, 7> arrangements;

}  // namespace bench::patterns
