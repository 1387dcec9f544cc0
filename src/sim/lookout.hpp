#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "core/platform.hpp"

namespace heddle::detail {

/// A run that hangs cannot throw. This real thread names its seed, once, if it takes no step for some seconds.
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

}  // namespace heddle::detail
