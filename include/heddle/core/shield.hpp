#pragma once

#include <utility>

#include <heddle/core/runner.hpp>
#include <heddle/core/work.hpp>

namespace heddle {
namespace detail {

/// Keeps cancellation from the running task while it lives. Only as a local variable of a task.
class shield_guard : pinned {
 public:
  shield_guard() noexcept = default;
  ~shield_guard() {
    task_.shielded = was_shielded_;
    task_.in_cleanup = was_in_cleanup_;
  }

 private:
  fiber& task_ = *this_runner->current;
  bool was_shielded_ = std::exchange(task_.shielded, true);
  bool was_in_cleanup_ = std::exchange(task_.in_cleanup, true);
};

template <class T>
task<T> run_shielded(task<T> body) {
  const shield_guard guard;
  co_return co_await body;
}

}  // namespace detail

/// Runs `work` out of reach of the caller's cancellation, and of its executor's stop, which waits for it. A timeout
/// inside the shield still works. The cancellation takes effect at the caller's next wait.
template <class Work>
task<detail::work_result<Work>> shield(Work&& work) {
  return detail::run_shielded(detail::as_task(std::forward<Work>(work))).essential();
}

}  // namespace heddle
