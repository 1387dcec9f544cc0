#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "core/platform.hpp"

// A run that hangs or crashes cannot throw. These two say which seed it had.
namespace heddle::detail {

/// A real thread that says so, once, if a simulation takes no step for some seconds.
class hang_lookout : pinned {
 public:
  explicit hang_lookout(std::chrono::milliseconds patience = std::chrono::seconds{3});
  ~hang_lookout();

  /// Why the run has failed, to be said too if its clean-up hangs.
  void note_failure(std::string reason);

  std::atomic<std::uint64_t> seed{0};
  std::atomic<std::uint64_t> progress{0};

 private:
  void watch() noexcept;

  std::chrono::milliseconds patience_;
  std::mutex failure_mutex_;
  std::string failure_;
  thread_gate finished_;
  thread_handle thread_;
};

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
