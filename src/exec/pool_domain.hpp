#pragma once

#include <algorithm>
#include <atomic>
#include <span>

#include <heddle/core/spin_lock.hpp>

#include "core/post_log.hpp"
#include "exec/boxed_jobs.hpp"
#include "exec/idle_workers.hpp"

namespace heddle::detail {

/// What the workers on one NUMA node share: the queue by which work comes from outside them, and their sleep.
class pool_domain : pinned {
 public:
  /// False once the domain is closed. Calls `on_queued` under the lock, which the pool needs in order to end: after
  /// that the job may have run, and the pool be gone.
  bool push(const job_request& request, std::int64_t flags, auto on_queued) {
    boxed_job* const box = boxed_job::make(request.size);
    const spin_lock::guard guard{lock_};
    if (is_closed_) {
      box->free(request.size);
      return false;
    }
    place_job(&box->header, request, posts_.note(request.name, request.starts_task, request.due) + flags);
    add(*box, index_of(request.level));
    on_queued();
    return true;
  }

  /// Takes a job that was already counted, from a worker that is retiring.
  void take_over(boxed_job& box, std::size_t level) noexcept {
    const spin_lock::guard guard{lock_};
    add(box, level);
  }

  /// Fills `taken` with one worker's share of a level's jobs, and returns how many.
  std::size_t take(std::size_t level, std::size_t workers, std::span<boxed_job*> taken) noexcept {
    const spin_lock::guard guard{lock_};
    const std::size_t share = std::min((jobs_.size() / workers) + 1, taken.size());
    std::size_t count = 0;
    while (count < share && (jobs_.occupied() & (1U << level)) != 0) taken[count++] = &jobs_.pop(level);
    if (occupied_.load(std::memory_order_relaxed) != jobs_.occupied()) occupied_.store(jobs_.occupied());
    if (jobs_.size() == 0) posts_.forget_time();
    return count;
  }

  /// A bit for each priority that has jobs.
  [[nodiscard]] unsigned occupied() const noexcept { return occupied_.load(); }
  [[nodiscard]] const row_table& posts() const noexcept { return posts_.rows(); }

  spin_lock& lock() noexcept { return lock_; }
  /// Under `lock`.
  void close() noexcept { is_closed_ = true; }

  alignas(cache_line) idle_workers idle;

 private:
  void add(boxed_job& box, std::size_t level) noexcept {
    jobs_.push(box, level);
    if (occupied_.load(std::memory_order_relaxed) != jobs_.occupied()) occupied_.store(jobs_.occupied());
  }

  alignas(cache_line) std::atomic<unsigned> occupied_{0};
  alignas(cache_line) spin_lock lock_;
  bool is_closed_ = false;
  boxed_jobs jobs_;
  post_log posts_{row_table::use::posting};
};

}  // namespace heddle::detail
