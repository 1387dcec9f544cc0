#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include <heddle/core/fork_site.hpp>

#include "core/level_picker.hpp"
#include "core/worker.hpp"
#include "driver/spin_policy.hpp"
#include "exec/node_local.hpp"
#include "exec/pool_core.hpp"

namespace heddle::detail {

/// One seat of a pool: its queues, and what its thread does.
///
/// Each priority has two queues, both open to thieves. Posted, spawned and woken work goes first in, first out, which
/// is fair. The later arms of a fork go last in, first out, so that memory follows the depth of a recursion.
class pool_worker final : public fork_site, public node_local {
 public:
  pool_worker(pool_core& pool, std::size_t index);

  /// The thread's main function.
  void run() noexcept;

  /// From this worker's thread.
  void push(const job_request& request, std::int64_t flags);
  void pass_on_queues() noexcept;

  [[nodiscard]] std::size_t index() const noexcept { return index_; }
  [[nodiscard]] std::size_t domain() const noexcept { return domain_index_; }
  task_list& tasks() noexcept { return tasks_; }
  void describe(executor_stats& stats, stats_builder& figures) const;

  void await_stolen(offered_call& call) noexcept override;
  [[nodiscard]] std::size_t worker_count() const noexcept override { return pool_.size(); }

 private:
  /// How long a level's oldest arm has lain under newer ones.
  struct arm_age {
    std::int64_t taken_count = -1;
    std::int64_t since = 0;
    std::int64_t promotions = 0;
  };

  void summon_help() noexcept override { pool_.summon(domain_index_); }
  /// In a simulation, this switch is a thief's chance to take the offer.
  void call_for_help() noexcept override {
    summon_help();
    offer_switch();
  }

  // Running: pool_worker.cpp.
  [[nodiscard]] unsigned own_levels() const noexcept;
  void run_usual_jobs() noexcept;
  bool run_next() noexcept;
  void run_job(const pool_job& next) noexcept;
  void begin_running() noexcept;
  void share_the_rest() noexcept;
  void run_arm(arm& next) noexcept;
  void run_stolen_call(offered_call& call) noexcept;
  void queue_jobs(std::size_t level, std::span<const pool_job> jobs) noexcept;
  pool_job job_for(arm& waiting) noexcept;
  void look_after_others(std::int64_t now) noexcept;
  void promote_buried_arms(std::size_t level, std::int64_t now) noexcept;

  // Stealing and sleeping: pool_search.cpp.
  void search() noexcept;
  bool steal() noexcept;
  bool take_from(pool_domain& source, std::size_t level) noexcept;
  bool steal_from(pool_worker& victim, unsigned levels) noexcept;
  void count_steal(std::size_t from_domain) noexcept;
  [[nodiscard]] bool may_steal_in(std::size_t domain) const noexcept;
  [[nodiscard]] bool sees_work() const noexcept;
  void rank_victims() noexcept;
  void sleep() noexcept;
  void end_search() noexcept;
  [[nodiscard]] bool must_leave() const noexcept { return index_ >= pool_.size() || pool_.has_ended(); }

  pool_queues jobs_;

  // Constant.
  alignas(cache_line) pool_core& pool_;
  std::size_t index_;
  std::size_t domain_index_;
  pool_domain& domain_;

  alignas(cache_line) std::atomic<label> running_name_;  ///< For whoever steals one of this worker's calls.
  shared_value<std::uint64_t> steals_;
  shared_value<std::uint64_t> steals_across_nodes_;
  shared_value<bool> has_thread_;
  task_list tasks_{task_list::sharing::many_threads};

  // The thread's own.
  level_picker picker_;
  bool is_searching_ = false;
  bool arm_goes_next_ = false;
  unsigned turns_ = 0;
  std::int64_t jobs_from_outside_ = 0;  ///< Since the last search.
  offered_call* stolen_call_ = nullptr;
  label stolen_call_name_;
  std::int64_t next_round_ = 0;
  std::size_t next_visited_ = 0;
  std::array<arm_age, priority_count> arm_ages_;
  std::vector<pool_worker*> victims_;  ///< The other workers, nearest first.
  spin_policy spinning_;
  worker worker_;
};

}  // namespace heddle::detail
