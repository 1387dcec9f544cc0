#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/job_queue.hpp"
#include "core/open_queue.hpp"
#include "core/post_log.hpp"

namespace heddle::detail {

/// A job that can be copied from queue to queue. Its payload is a word; any other callable lies in a block of its own.
struct pool_job {
  /// Throws `std::bad_alloc`, and then the callable stays where it was. The job is yet to be stamped.
  [[gnu::always_inline]] static pool_job from(const job_request& request) {
    if (request.is_one_word) {
      void* word = nullptr;  // With only this in memory, the rest stays in registers.
      request.move_to(static_cast<void*>(&word), request.source);
      return {{request.run, request.name, 0}, word};
    }
    auto* const box = ::new (allocate(sizeof(job_function) + request.size)) job_function{request.run};
    request.move_to(std::bit_cast<void*>(box + 1), request.source);
    return {{run_boxed, request.name, 0}, std::bit_cast<void*>(box)};
  }

  job header;
  void* word;

 private:
  static std::size_t run_boxed(void* payload) noexcept {
    auto* const box = *static_cast<job_function**>(payload);
    deallocate(std::bit_cast<void*>(box), sizeof(job_function) + (*box)(std::bit_cast<void*>(box + 1)));
    return sizeof(void*);
  }
};

/// Jobs by priority, with one writer at a time.
struct pool_queues {
  open_queue<pool_job>& operator[](std::size_t level) noexcept { return by_level[level]; }
  const open_queue<pool_job>& operator[](std::size_t level) const noexcept { return by_level[level]; }

  /// Counts the job in `posts`, and gives the queue that it went to. Throws as `pool_job::from` does.
  open_queue<pool_job>& push(const job_request& request, std::int64_t flags, post_log& posts) {
    open_queue<pool_job>& queue = by_level[index_of(request.level)];
    queue.reserve(1);
    pool_job made = pool_job::from(request);
    made.header.stamp = posts.note(request.name, request.starts_task, request.due) + flags;
    insist([&] { queue.reserve(1); });  // Moving the callable may have posted.
    queue.push(made);
    return queue;
  }

  /// A bit for each level that has jobs.
  [[nodiscard]] unsigned occupied() const noexcept {
    const auto bit_if_any = [this](priority level) { return by_level[index_of(level)].empty() ? 0U : bit_of(level); };
    return bit_if_any(priority::high) | bit_if_any(priority::normal) | bit_if_any(priority::low);
  }

  void shrink() noexcept {
    for (open_queue<pool_job>& queue : by_level) queue.shrink();
  }

  std::array<open_queue<pool_job>, priority_count> by_level;
};

}  // namespace heddle::detail
