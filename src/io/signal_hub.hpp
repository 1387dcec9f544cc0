#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "driver/unique_descriptor.hpp"

namespace heddle::detail {

/// Hears that the count of some signal may have risen.
class signal_listener {
 public:
  virtual void signals_arrived() noexcept = 0;

 protected:
  ~signal_listener() = default;
};

/// Counts the process's watched signals. One that some thread takes is counted by a handler. One that every thread has
/// blocked is read from a signalfd by the hub's own thread, which also passes the news to the listeners.
class signal_hub {
 public:
  /// Never destroyed, since a handler may run at any time.
  static signal_hub& instance();

  /// How many times `signal` has arrived while it was watched. Wraps around.
  static std::uint32_t count(int signal) noexcept;

  /// `signals` are distinct and can be caught.
  void watch(signal_listener& listener, std::span<const int> signals);
  /// Once this returns, the listener is not being called.
  void unwatch(signal_listener& listener, std::span<const int> signals) noexcept;

 private:
  signal_hub() = default;

  void start_watching();
  void run() noexcept;
  void update_blocked_signals() noexcept;

  std::mutex mutex_;
  std::vector<signal_listener*> listeners_;
  std::array<std::size_t, NSIG> watchers_{};
  unique_descriptor doorbell_;
  unique_descriptor blocked_signals_;
};

}  // namespace heddle::detail
