#pragma once

#include <exception>
#include <stdexcept>

namespace heddle {

/// Unwinds a task that was itself cancelled. Let it pass: every later wait in that task throws it again.
class cancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override;
};

/// The task whose result was asked for was cancelled before it made one.
class task_cancelled : public std::runtime_error {
 public:
  task_cancelled();
};

/// A time limit passed, and the work under it was cancelled.
class timed_out : public std::runtime_error {
 public:
  timed_out();
};

/// An executor refused work because it has stopped or is stopping. The work did not run.
class executor_stopped : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// An executor refused work because `max_queued` items were waiting. The work did not run.
class queue_full : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// A module was called after its destruction began, or after its constructor threw.
class module_gone : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

namespace detail {

[[noreturn]] void throw_cancelled();
/// Throws `std::logic_error`. The message says what was wrong and what to do instead.
[[noreturn]] void throw_misuse(const char* message);
/// For misuse found where nothing can be thrown and going on would corrupt memory.
[[noreturn]] void abort_on_misuse(const char* message) noexcept;

}  // namespace detail
}  // namespace heddle
