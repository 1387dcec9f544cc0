#pragma once

#include <cstdint>

#include <heddle/core/arm_group.hpp>
#include <heddle/core/root.hpp>
#include <heddle/core/runner.hpp>
#include <heddle/core/task_context.hpp>

#include "core/executor_core.hpp"
#include "core/local_queues.hpp"
#include "core/lock_user_lease.hpp"
#include "core/locked_timers.hpp"
#include "core/pool_job.hpp"
#include "core/recorder.hpp"

namespace heddle::detail {

/// Runs jobs and fibers on one thread of any kind of executor. The executor decides which job comes next.
class worker : public runner {
 public:
  struct setup {
    task_list* tasks;
    std::uint16_t list_index = 0;
    clock::duration time_slice;
    locked_timers* loop_timers = nullptr;  ///< On a loop, whose posts to itself go straight to `own_queues`.
    pool_queues* pool_jobs = nullptr;      ///< On a pool: this worker's.
  };

  worker(executor_core& core, const setup& parts)
      : own_queues_of_{parts.loop_timers != nullptr ? &core : nullptr},
        pool_jobs_of_{parts.pool_jobs != nullptr ? &core : nullptr},
        parts_{parts},
        stats_{parts.loop_timers != nullptr} {
    serving = &core;
  }

  static worker* here() noexcept { return static_cast<worker*>(this_runner); }
  /// Throws `std::logic_error` on a thread that is not Heddle's.
  static worker& required();

  /// Makes this the calling thread's worker for as long as it lives.
  class attachment : pinned {
   public:
    explicit attachment(worker& attached) noexcept;
    ~attachment();

   private:
    lock_user_lease lock_user_;
  };

  [[nodiscard]] executor_core& core() const noexcept { return *serving; }
  recorder& stats() noexcept { return stats_; }
  [[nodiscard]] const recorder& stats() const noexcept { return stats_; }

  /// Returns the size of the job's payload.
  [[gnu::always_inline]] std::size_t run(job& queued) noexcept { return run(queued, queued.payload()); }
  [[gnu::always_inline]] std::size_t run(const job& queued, void* payload) noexcept {
    stats_.begin(queued.name, queued.stamp);
    if ((queued.stamp & job::holds_place) != 0) [[unlikely]] {
      core().limit().leave();
    }
    std::size_t payload_size = sizeof(fiber*);
    if (queued.run == resume_job) {
      resume_here(**static_cast<fiber**>(payload));
    } else {
      payload_size = queued.run(payload);
    }
    stats_.end();
    // Only now may another thread learn of the run's effects, so whoever waited for it finds it in the statistics.
    if (current != nullptr && !requeue_at_once()) hand_on_fiber();
    return payload_size;
  }

  /// Runs, as a job, work that came by no queue. The payload is `argument`.
  template <class Argument>
  void run_unqueued(label name, job_function function, Argument* argument) noexcept {
    run({function, name, stats_.posts().note(name)}, static_cast<void*>(&argument));
  }

  [[nodiscard]] std::uint64_t slices_used_up() const noexcept { return slices_used_up_; }

  /// Before each throw of `cancelled`. Reports, once, a task that keeps catching it.
  void note_cancelled() noexcept;

  /// False, without running `call`, if such runs are already nested too deeply.
  bool run_nested(label name, void (*call)(void*), void* argument) noexcept;

  [[nodiscard]] bool has_own_queues_of(const executor_core* core) const noexcept { return own_queues_of_ == core; }

  /// The timers of `core` if it is the calling thread's loop, else null. Finding them does not wait for `core` to load.
  static locked_timers* own_timers_of(const executor_core* core) noexcept {
    const worker* const self = here();
    return self != nullptr && self->has_own_queues_of(core) ? self->parts_.loop_timers : nullptr;
  }

  local_queues& own_queues() noexcept { return own_queues_; }

  /// Queues a job in this loop's own queues, and returns where its payload goes.
  void* reserve(job_function function, std::size_t size, label name, priority level, bool starts_task = false,
                std::int64_t due = 0, std::int64_t flags = 0);

  /// The usual case of `reserve`, with no call in it. Null, and nothing is done, in any other.
  [[gnu::always_inline]] void* try_reserve(job_function function, std::size_t size, label name, priority level,
                                           bool starts_task = false) noexcept {
    job_writer& writer = own_queues_.normal().writer;
    std::int64_t stamp = 0;
    if (level != priority::normal || !writer.has_room(size) || !stats_.posts().try_note(name, starts_task, stamp))
        [[unlikely]] {
      return nullptr;
    }
    if ((own_queues_.occupied & bit_of(priority::normal)) == 0) own_queues_.occupied |= bit_of(priority::normal);
    return (::new (writer.claim(size)) job{function, name, stamp})->payload();
  }

  /// On a pool: follows a push to one of this worker's queues.
  [[gnu::always_inline]] void announce(open_queue<pool_job>& queue, bool is_between_jobs = false) noexcept {
    if (queue.is_favoured() && !forks->is_anyone_resting()) [[likely]] {
      return;
    }
    queue.publish();
    // Between jobs this worker is about to take one itself, and then summons help for the rest.
    if (!is_between_jobs && !is_handing_on_ && forks->is_anyone_resting()) forks->summon_help();
  }

  enum class occasion : std::uint8_t { start, wake, yield };

  /// The usual case of queueing a fiber on the worker's own loop or pool. False, and nothing is done, in any other.
  [[gnu::always_inline]] bool try_queue(fiber& held, occasion why) noexcept {
    const bool starts_task = why == occasion::start;
    const job_function function = starts_task ? start_job : resume_job;
    const label name = held.name;
    if (has_own_queues_of(held.home)) {
      void* const payload = try_reserve(function, sizeof(fiber*), name, held.level, starts_task);
      return payload != nullptr && (::new (payload) fiber*(&held), true);
    }
    if (pool_jobs_of_ != held.home || held.level != priority::normal || held.domain != any_domain) [[unlikely]] {
      return false;
    }
    open_queue<pool_job>& queue = (*parts_.pool_jobs)[index_of(priority::normal)];
    std::int64_t stamp = 0;
    if (!queue.has_room(1) || !stats_.posts().try_note(name, starts_task, stamp)) [[unlikely]] {
      return false;
    }
    queue.push({{function, name, stamp}, &held});
    announce(queue, why == occasion::yield);
    return true;
  }

  /// Abandons a root with no atomic operation, if no other thread can be about to end it.
  [[gnu::always_inline]] bool try_abandon(root& task) noexcept {
    // Only the address of `home` is used: it may be gone, but then the root has ended.
    if (has_own_queues_of(task.home)) return task.join.abandon_at_home();
    if (pool_jobs_of_ != task.home) return false;
    open_queue<pool_job>& queue = (*parts_.pool_jobs)[index_of(priority::normal)];
    return queue.is_favoured() && queue.with_newest([&](const pool_job& newest) {
      return newest.header.run == start_job && newest.word == static_cast<fiber*>(&task) && task.join.abandon_at_home();
    });
  }

  /// Queues a fiber that the caller holds, on the fiber's executor. Any thread.
  static void schedule(fiber& held, job_function function, label name, std::int64_t due = 0) noexcept;
  static void resume(fiber& held, std::int64_t due = 0) noexcept;

  // The jobs that run fibers. Each one's payload is a `fiber*`.
  static std::size_t start_job(void* payload) noexcept;
  static std::size_t resume_job(void* payload) noexcept;
  static std::size_t cancel_job(void* payload) noexcept;

  /// On a pool, set when there may be work here besides jobs of normal priority, or a slice ran out. The pool clears
  /// it.
  bool has_other_work = false;

 private:
  /// Most resumptions end at the task's next wait, and need nothing of `drive`.
  [[gnu::always_inline]] void resume_here(fiber& held) noexcept {
    current = &held;
    step_into(*held.top);
    if (pending == step::finish) drive();
  }

  [[gnu::always_inline]] void step_into(promise_base& frame) noexcept {
    next = nullptr;
    frame.handle().resume();
  }

  /// The usual case of a yield.
  [[gnu::always_inline]] bool requeue_at_once() noexcept {
    fiber& leaving = *current;
    if (pending != step::yield || leaving.holds_parent || leaving.context.load(std::memory_order_relaxed) != nullptr ||
        !try_queue(leaving, occasion::yield)) [[unlikely]] {
      return false;
    }
    current = nullptr;
    pending = step::finish;
    return true;
  }

  void start(root& task) noexcept;
  void drive() noexcept;
  bool should_give_way() noexcept;
  promise_base* refuse_if_overdue(promise_base* frame) noexcept;
  promise_base* finish_fiber() noexcept;
  void conclude(root& task) noexcept;
  void hand_on_fiber() noexcept;
  promise_base* pause(promise_base* frame) noexcept;
  static void let_go(fiber& held) noexcept;

  promise_base* finish_arm(arm& ended) noexcept;
  void detach_groups(fiber& leaving) noexcept;

  // `serving` if it is of that kind, and null otherwise, or in a child of `fork`: one comparison guards a quick path.
  const executor_core* own_queues_of_;
  const executor_core* pool_jobs_of_;
  local_queues own_queues_;
  setup parts_;
  std::int32_t budget_granted_ = 0;
  unsigned nesting_ = 0;
  bool is_handing_on_ = false;
  std::uint8_t cancelled_throws_ = 0;
  std::uint64_t slices_used_up_ = 0;
  recorder stats_;
};

}  // namespace heddle::detail
