#include <heddle/observe/tasks.hpp>

#include <algorithm>
#include <memory>

#include "core/executor_core.hpp"
#include "observe/dump_builder.hpp"
#include "observe/watched_threads.hpp"

namespace heddle {
namespace detail {
namespace {

constexpr std::chrono::microseconds least_allowance{250};
constexpr std::chrono::milliseconds most_allowance{20};
constexpr std::chrono::milliseconds stuck_check_period{20};

template <class Fn>
bool post_for_dump(executor_core& core, Fn fn) {
  return submit_callable(core, std::move(fn), "heddle.dump", priority::high, admission::unless_ended);
}

void read_here(executor_core& core, task_list& list, bool wants_tasks, dump_builder& builder) {
  task_walk walk{list, wants_tasks};
  std::exception_ptr error;
  try {
    for (bool is_last = false; !is_last;) {
      const sighting_batch batch = walk.next(least_allowance);
      builder.add(batch);
      is_last = batch.is_last;
    }
  } catch (...) {
    error = std::current_exception();
  }
  walk.end();
  // A pool that found only the bookmark between it and its end looks again after its next job.
  if (core.is_stopping()) post_for_dump(core, [] {});
  if (error) std::rethrow_exception(error);
}

/// Has a loop read its own tasks, a batch for each request. The loop may get to a request long after the dump gave up.
class loop_reading : pinned {
 public:
  loop_reading(executor_core& core, bool wants_tasks)
      : core_{core}, walk_{std::make_shared<task_walk>(core.tasks(0), wants_tasks)} {}

  ~loop_reading() {
    if (is_under_way_) insist([&] { post_for_dump(core_, [walk = walk_] { walk->end(); }); });
  }

  /// False if the loop did not answer.
  bool read_into(dump_builder& builder, time_span patience) {
    clock::duration allowance = least_allowance;
    do {
      if (is_stuck()) return false;
      const auto reply = std::make_shared<answer>();
      const clock::time_point asked = clock::now();
      is_under_way_ = post_for_dump(core_, [reply, allowance, walk = walk_] {
        reply->begun = clock::now();
        reply->batch = walk->next(allowance);
        reply->ready.open();
      });
      if (!is_under_way_) break;  // It has ended.
      const clock::time_point deadline = patience.after(asked);
      while (!reply->ready.wait(std::min(deadline, clock::now() + stuck_check_period))) {
        if (is_stuck() || clock::now() >= deadline) return false;
      }
      is_under_way_ = !reply->batch.is_last;
      builder.add(reply->batch);
      // A loop whose own handlers are slow is not much slower for longer batches, and the dump would take ages without.
      allowance = std::clamp<clock::duration>((reply->begun - asked) / 4, least_allowance, most_allowance);
    } while (is_under_way_);
    return true;
  }

 private:
  struct answer {
    clock::time_point begun;
    sighting_batch batch;
    thread_gate ready;
  };

  [[nodiscard]] bool is_stuck() const { return watched_threads::instance().is_any_stalled(core_); }

  executor_core& core_;
  std::shared_ptr<task_walk> walk_;
  bool is_under_way_ = false;
};

dump_builder read_all(const dump_options& options, bool wants_tasks, std::vector<executor>& silent) {
  dump_builder builder;
  for (const executor& each : executor_core::all()) {
    executor_core& core = each.core();
    builder.begin_executor(core.name());
    if (core.is_current() || core.tasks(0).is_shared()) {
      for (std::size_t i = 0; i < core.task_list_count(); ++i) {
        read_here(core, core.tasks(static_cast<std::uint16_t>(i)), wants_tasks, builder);
      }
    } else if (std::ranges::find(silent, each) != silent.end() ||
               !loop_reading{core, wants_tasks}.read_into(builder, options.patience)) {
      silent.push_back(each);
      builder.add_unavailable(each.stats());
    }
  }
  return builder;
}

}  // namespace
}  // namespace detail

task_dump collect_tasks(const dump_options& options) {
  std::vector<executor> silent;
  if (detail::dump_builder first = detail::read_all(options, false, silent); !first.has_lock_waiters()) {
    return std::move(first).finish();
  }
  // Only a second look can tell a deadlock from tasks that took turns while they were read.
  return detail::read_all(options, true, silent).finish();
}

}  // namespace heddle
