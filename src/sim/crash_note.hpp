#pragma once

#include <string>
#include <vector>

#include <heddle/core/compiler.hpp>

namespace heddle::detail {

/// While one lives, a fatal signal or a sanitizer's fatal report on this thread first prints its `text`. The signal
/// then goes to whatever handled it before.
class crash_note : pinned {
 public:
  crash_note();
  ~crash_note();

  std::string text;

 private:
  std::vector<char> signal_stack_;  ///< For a stack overflow's signal. Empty if the thread had one already.
};

}  // namespace heddle::detail
