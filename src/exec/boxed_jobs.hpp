#pragma once

#include <array>
#include <cstddef>

#include <heddle/core/intrusive_list.hpp>

#include "core/job_queue.hpp"
#include "core/worker.hpp"

namespace heddle::detail {

/// A job in a block of its own, so that any of several threads can take it away to run it.
struct boxed_job : list_link {
  /// Throws `std::bad_alloc`. The job is yet to be placed in `header`.
  static boxed_job* make(std::size_t payload_size) {
    return ::new (allocate(sizeof(boxed_job) + payload_size)) boxed_job;
  }

  void free(std::size_t payload_size) noexcept { deallocate(this, sizeof(boxed_job) + payload_size); }
  void run_and_free(worker& here) noexcept { free(here.run(header)); }

  job header;
};

/// Boxed jobs by priority, in order of arrival. Not thread-safe.
class boxed_jobs {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// A bit for each level that has jobs.
  [[nodiscard]] unsigned occupied() const noexcept { return occupied_; }

  void push(boxed_job& queued, std::size_t level) noexcept {
    by_level_[level].push_back(queued);
    occupied_ |= 1U << level;
    ++size_;
  }

  /// Only from a level that has jobs.
  boxed_job& pop(std::size_t level) noexcept {
    boxed_job& next = *by_level_[level].pop_front();
    if (by_level_[level].empty()) occupied_ &= ~(1U << level);
    --size_;
    return next;
  }

 private:
  unsigned occupied_ = 0;
  std::size_t size_ = 0;
  std::array<intrusive_list<boxed_job>, priority_count> by_level_;
};

}  // namespace heddle::detail
