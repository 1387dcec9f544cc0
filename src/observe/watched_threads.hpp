#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/process_wide.hpp"
#include "core/worker.hpp"
#include "observe/stack_sample.hpp"

namespace heddle::detail {

struct watched_thread {
  worker* attached;  ///< Null once the thread is ending. Guarded by the list's lock.
  std::string executor;
  thread_identity identity;

  // The watchdog's own, about the run that it last saw.
  std::int64_t busy_since = 0;
  std::int64_t held_for = 0;  ///< Leaves out time for which the whole process was suspended.
  std::int64_t first_seen = 0;
  std::int64_t cpu_when_first_seen = 0;
};

/// The threads of every loop and pool. While its lock is held none can end, so their stacks and recorders can be read.
class watched_threads : pinned {
 public:
  static watched_threads& instance() { return process_wide<watched_threads>(); }

  template <class Visit>
  void for_each(Visit visit) {
    const spin_lock::guard guard{lock};
    forget_inherited();
    for (const auto& thread : threads_) visit(thread);
  }

  [[nodiscard]] bool is_any_stalled(const executor_core& owner);

  void add(worker& attached);
  void remove(const worker& attached) noexcept;

  spin_lock lock;

 private:
  void forget_inherited() noexcept;

  std::uint32_t generation_ = fork_generation.load();
  std::vector<std::shared_ptr<watched_thread>> threads_;
};

}  // namespace heddle::detail
