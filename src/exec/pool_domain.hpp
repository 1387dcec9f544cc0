#pragma once

#include <cstdint>

#include <heddle/core/spin_lock.hpp>

#include "core/pool_job.hpp"
#include "core/post_log.hpp"
#include "exec/idle_workers.hpp"

namespace heddle::detail {

/// What the workers on one NUMA node share: the queues by which work comes from outside them, and their sleep.
///
/// Whoever holds `lock` is the queues' writer. A worker takes that lock on its way to sleep, after it has begun to
/// rest, so a writer that finds nobody resting need not publish.
class pool_domain : pinned {
 public:
  /// False once the domain is closed. Calls `on_queued` with the queue, under the lock, which the pool needs in order
  /// to end: after that the job may have run, and the pool be gone.
  bool push(const job_request& request, std::int64_t flags, auto on_queued) {
    const spin_lock::guard guard{lock_};
    if (is_closed_) return false;
    open_queue<pool_job>& queue = jobs.push(request, flags, posts_);
    queue.fetch_coming_slot();
    on_queued(queue);
    return true;
  }

  /// Takes a job that was already counted, from a worker that is retiring.
  void take_over(const pool_job& counted, std::size_t level) noexcept {
    const spin_lock::guard guard{lock_};
    insist([&] { jobs[level].reserve(1); });
    jobs[level].push(counted);
    jobs[level].publish();
  }

  /// For a worker that has begun to rest, before it looks at the queues.
  void catch_up() noexcept {
    const spin_lock::guard guard{lock_};
    posts_.forget_time();
    jobs.shrink();
  }

  /// A bit for each priority that has jobs.
  [[nodiscard]] unsigned occupied() const noexcept { return jobs.occupied(); }
  [[nodiscard]] const row_table& posts() const noexcept { return posts_.rows(); }

  spin_lock& lock() noexcept { return lock_; }
  /// Under `lock`.
  void close() noexcept { is_closed_ = true; }

  alignas(cache_line) idle_workers idle;
  pool_queues jobs;

 private:
  alignas(cache_line) spin_lock lock_;
  bool is_closed_ = false;
  post_log posts_{row_table::use::posting};
};

}  // namespace heddle::detail
