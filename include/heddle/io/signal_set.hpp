#pragma once

#include <csignal>
#include <initializer_list>

#include <heddle/core/wait_queue.hpp>

namespace heddle {
namespace detail {

class signal_subscription;

/// Awaiting it gives a signal's number.
class [[nodiscard]] signal_operation final : public waiter {
 public:
  explicit signal_operation(signal_subscription& set) noexcept : set_{&set} {}

  bool start();
  int result() const {
    waiter::result();
    return signal_;
  }

 private:
  friend signal_subscription;

  signal_subscription* set_;
  int signal_ = 0;
};

}  // namespace detail

/// Catches signals from its construction to its destruction, whichever threads have them blocked. Every set that holds
/// a signal gets it; when the last is gone, the handler that the program had before is back.
class signal_set {
 public:
  /// Throws `std::system_error` for a signal that cannot be caught or that reports a fault, such as SIGKILL or SIGSEGV.
  signal_set(std::initializer_list<int> signals);
  signal_set(signal_set&& other) noexcept;
  signal_set& operator=(signal_set other) noexcept;
  ~signal_set();

  /// The next signal caught and not yet taken, for any number of tasks on any executors; each signal goes to one. A
  /// cancelled wait has taken nothing.
  detail::signal_operation next();

 private:
  detail::signal_subscription* subscription_;
};

}  // namespace heddle
