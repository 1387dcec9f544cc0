#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <heddle/core/clock.hpp>
#include <heddle/core/compiler.hpp>
#include <heddle/driver/backend.hpp>

#include "driver/request.hpp"

namespace heddle::detail {

/// A loop's connection to the kernel. Made, used and destroyed on the loop's thread; only `wake` may be called from
/// another. Completions only wake tasks: the driver never runs user code.
class driver {
 public:
  driver() = default;
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  virtual ~driver() = default;

  [[nodiscard]] virtual backend kind() const noexcept = 0;

  /// Whether any request is unfinished. While none is, the loop skips `poll` and sleeps on a futex instead of `wait`.
  [[nodiscard]] bool has_requests() const noexcept { return requests_ != 0; }

  /// Whether the next `poll` will probably complete a request, so that preparing to sleep would be wasted.
  [[nodiscard]] bool expects_completions() const noexcept { return expects_completions_; }

  /// Submits what is queued and completes what is ready, without blocking. Called between batches of a busy loop.
  virtual void poll() noexcept = 0;

  /// Like `poll`, but blocks until a request completes, `wake` is called or `deadline` passes. May return early.
  /// `time_point::max()` means no deadline.
  virtual void wait(clock::time_point deadline) noexcept = 0;

  /// Ends the current or the next `wait`.
  virtual void wake() noexcept = 0;

  /// Starts a request. True: it ended at once and `result` is set. False: `finished` follows from `poll` or `wait`.
  virtual bool submit(request& pending) noexcept = 0;

  /// Asks an unfinished request to end early. True: it is undone and `finished` does not follow. False: `finished`
  /// follows soon, with -ECANCELED if nothing happened.
  virtual bool cancel(request& pending) noexcept = 0;

 protected:
  std::size_t requests_ = 0;
  bool expects_completions_ = false;
};

struct opened_driver {
  std::unique_ptr<driver> instance;
  std::string fallback_reason;  ///< Why epoll stands in for io_uring; empty if it does not.
};

/// Opens the driver for the calling thread. Throws `std::system_error` if a back end that was asked for by name cannot
/// be had, and `std::invalid_argument` if HEDDLE_BACKEND names none.
opened_driver open_driver(backend requested);

/// The driver of the loop that the caller runs on; null on any other thread.
extern HEDDLE_FAST_THREAD_LOCAL driver* this_driver;

}  // namespace heddle::detail
