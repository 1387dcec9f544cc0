#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <vector>

#include <heddle/core/spin_lock.hpp>
#include <heddle/exec/loop.hpp>

namespace heddle::detail {

inline constexpr std::size_t most_service_loops = 16;

/// How many service loops a pool of this size spreads its timers and sockets over.
constexpr std::size_t service_loops_for(std::size_t workers) noexcept {
  constexpr std::size_t workers_per_loop = 8;
  return std::clamp<std::size_t>((workers + workers_per_loop - 1) / workers_per_loop, 1, most_service_loops);
}

/// A loop that serves the timers and sockets of tasks that are not on a loop. It is made on first use, runs no user
/// code, and lives as long as the process.
loop& service_loop(std::size_t index = 0);

/// The timers of an executor that is not a loop: those of as many service loops as it wants at their first use.
class borrowed_timers final : timer_service {
 public:
  [[nodiscard]] bool are_in_use() const noexcept { return service_.load() != nullptr; }
  timer_service& get(std::size_t loops = 1) { return are_in_use() ? *service_.load() : borrow(loops); }
  void discard_for(const executor_core& stopping) noexcept override;

 private:
  timer_service& borrow(std::size_t loops);
  timer_service& lender_for(const timer_entry& entry) noexcept;
  bool disarm(timer_entry& entry) noexcept override { return lender_for(entry).disarm(entry); }
  void insert(timer_entry& entry) noexcept override { lender_for(entry).arm(entry, entry.deadline()); }

  std::atomic<timer_service*> service_{nullptr};
  spin_lock borrowing_;
  std::vector<executor> lenders_;  ///< Fixed once `service_` is set. A handle may outlive a simulation's service loop.
};

}  // namespace heddle::detail
