#include <heddle/core/errors.hpp>

#include <cstdio>
#include <cstdlib>
#include <string>

#include <heddle/core/outcome.hpp>
#include <heddle/core/task.hpp>

#include "core/platform.hpp"
#include "core/worker.hpp"

namespace heddle {

const char* cancelled::what() const noexcept { return "this task was cancelled"; }

// It is made where nothing may be thrown.
task_cancelled::task_cancelled()
    : runtime_error{detail::insist([] { return runtime_error{"the awaited task was cancelled"}; })} {}

timed_out::timed_out() : runtime_error{"timed out"} {}

namespace detail {

void throw_cancelled() {
  if (worker* const here = worker::here()) here->note_cancelled();
  throw cancelled{};
}

void throw_misuse(const char* message) { throw std::logic_error{std::string{"heddle: "} + message}; }

void throw_empty_task() {
  throw_misuse("this task is empty: a task runs once, and this one has run or was moved from");
}

void abort_on_misuse(const char* message) noexcept {
  static_cast<void>(std::fprintf(stderr, "heddle: %s\n", message));
  std::abort();
}

ending outcome_base::settle(bool was_cancelled) noexcept {
  try {
    if (state == ending::error) std::rethrow_exception(error);
  } catch (const cancelled&) {
    state = ending::cancelled;
  } catch (...) {  // NOLINT(bugprone-empty-catch): a real error stays one.
  }
  if (state == ending::cancelled && !was_cancelled) {
    error = std::make_exception_ptr(task_cancelled{});
    state = ending::error;
  }
  return state;
}

void outcome_base::raise() { raise_here(); }

}  // namespace detail
}  // namespace heddle
