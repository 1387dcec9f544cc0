#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <heddle/core/label.hpp>

namespace heddle::detail {

/// A post or a run. A run has the `stamp` of its post.
struct trace_event {
  label name;
  const char* thread_name;
  std::int64_t thread_id;
  std::int64_t stamp;    ///< Zero for a run that came by no queue.
  std::int64_t started;  ///< Zero for a post.
  std::int64_t ended;
};

/// In the Trace Event Format, which Perfetto and chrome://tracing read.
std::string to_trace_json(const std::vector<trace_event>& events);

}  // namespace heddle::detail
