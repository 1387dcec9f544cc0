#pragma once

#include <map>
#include <string>
#include <vector>

#include "observe/stack_sample.hpp"

namespace heddle::detail {

/// Turns samples into lines of text. It remembers the lines, since reading debug information is slow, but keeps no
/// file open or mapped between calls. One thread at a time.
class backtracer {
 public:
  /// Innermost first, ending where the executor called the job.
  std::vector<std::string> lines_of(const stack_sample& sample);

 private:
  std::map<std::string, std::vector<std::string>> lines_by_location_;
};

}  // namespace heddle::detail
