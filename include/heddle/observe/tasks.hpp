#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/core/clock.hpp>
#include <heddle/core/promise.hpp>

namespace heddle {

/// A coroutine, and the `co_await` at which it stands.
struct await_frame {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
};

enum class task_state : std::uint8_t {
  waiting,
  ready,        ///< In its loop's queue.
  running,      ///< On a pool this includes the queued. Its chain cannot be read.
  unavailable,  ///< Its loop is stuck, so only names and counts are known.
};

struct task_entry {
  /// `this_task::id` if the task has used that, a mutex or a task-local; otherwise its address. A branch has its
  /// task's.
  std::uint64_t id = 0;
  std::chrono::nanoseconds age{};  ///< Since it began to run, to within 10 ms.
};

/// Tasks that differ only in id and age.
struct task_group {
  std::string executor;
  std::string name;
  task_state state = task_state::waiting;
  bool is_cancelled = false;
  std::string waits_on;            ///< Such as "a timer". Empty unless waiting.
  std::vector<await_frame> chain;  ///< Innermost first, without Heddle's own frames.
  std::size_t omitted_frames = 0;  ///< Those past the innermost 256.
  /// Set for the branches of `when_all`, `when_any` and `with_timeout`: the index of the group that awaits them.
  std::optional<std::size_t> parent;
  std::size_t count = 0;
  std::vector<task_entry> tasks;  ///< Oldest first. Empty if unavailable.
};

/// One step of a deadlock: this task waits for the next step's, and the last for the first's.
struct deadlock_step {
  std::uint64_t id = 0;
  std::size_t group = 0;  ///< An index in `task_dump::groups`.
  /// The next task locked the mutex but has moved the guard, so it may have passed that on.
  bool is_presumed = false;
};

struct task_dump {
  std::size_t task_count = 0;            ///< Not counting branches.
  std::vector<task_group> groups;        ///< Largest first, each followed by its branches, depth first.
  std::vector<std::string> unavailable;  ///< The loops that did not answer.
  std::vector<std::vector<deadlock_step>> deadlocks;
};

struct dump_options {
  /// How long to wait for a loop that does not answer. One that the watchdog has found stuck is not waited for.
  time_span patience = std::chrono::seconds{1};
};

/// Every task in the process that has begun and not ended. Executors go on working meanwhile, so this is no picture of
/// one instant; but a deadlock is named only if all its tasks stood still at once. Any thread, which it blocks: in a
/// task, use `blocking`.
[[nodiscard]] task_dump collect_tasks(const dump_options& options = {});

[[nodiscard]] std::string_view to_string(task_state state) noexcept;
/// For people. Control characters in names are escaped.
[[nodiscard]] std::string to_string(const task_dump& dump);
[[nodiscard]] std::string to_string(const std::vector<await_frame>& chain);

/// `collect_tasks` as text.
[[nodiscard]] inline std::string dump_tasks(const dump_options& options = {}) {
  return to_string(collect_tasks(options));
}

/// The operation that `async_backtrace` returns.
class [[nodiscard("there is no backtrace until this is awaited")]] backtrace_operation
    : public detail::task_awaiter<backtrace_operation> {
 public:
  using heddle_awaitable = void;

  backtrace_operation awaiter() const noexcept { return *this; }
  void suspend(detail::promise_base& frame) noexcept { detail::this_runner->next = frame_ = &frame; }
  [[nodiscard]] std::vector<await_frame> await_resume() const;

 private:
  detail::promise_base* frame_ = nullptr;
};

/// Gives the calling task's chain of awaits, innermost first, through `when_all` and its kin to where the task began.
/// It works in a cancelled task too.
inline backtrace_operation async_backtrace() noexcept { return {}; }

}  // namespace heddle
