#pragma once

#include <array>
#include <cstddef>

#include <heddle/core/intrusive_list.hpp>

#include "core/job_queue.hpp"
#include "core/level_picker.hpp"
#include "core/worker.hpp"

namespace heddle::detail {

/// A job in a block of its own, so that any of several threads can take it away to run it.
struct boxed_job : list_link {
  /// Throws `std::bad_alloc`. The job is yet to be placed in `header`.
  static boxed_job* make(std::size_t payload_size) {
    return ::new (allocate(sizeof(boxed_job) + payload_size)) boxed_job;
  }

  void run_and_free(worker& here) noexcept { deallocate(this, sizeof(boxed_job) + here.run(header)); }

  job header;
};

/// Boxed jobs in order of priority, then of arrival. Not thread-safe.
class boxed_jobs {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  void push(boxed_job& queued, priority level) noexcept {
    by_level_[index_of(level)].push_back(queued);
    occupied_ |= 1U << index_of(level);
    ++size_;
  }

  /// Null if there are none.
  boxed_job* pop() noexcept {
    if (size_ == 0) return nullptr;
    const std::size_t level = picker_.pick(occupied_);
    boxed_job* const next = by_level_[level].pop_front();
    if (by_level_[level].empty()) occupied_ &= ~(1U << level);
    --size_;
    return next;
  }

 private:
  std::array<intrusive_list<boxed_job>, priority_count> by_level_;
  level_picker picker_;
  unsigned occupied_ = 0;
  std::size_t size_ = 0;
};

}  // namespace heddle::detail
