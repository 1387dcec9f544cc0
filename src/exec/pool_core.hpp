#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <heddle/exec/pool.hpp>

#include "core/executor_core.hpp"
#include "exec/placement.hpp"
#include "exec/pool_domain.hpp"
#include "exec/services.hpp"

namespace heddle::detail {

class pool_worker;

/// What a pool's workers share, and the life of their threads. How they schedule is in `pool_worker`.
///
/// A worker's seat, with its queues and statistics, lasts as long as the pool, though its thread may come and go.
/// `mutex_` guards the threads and their number; running jobs never needs it.
class pool_core final : public executor_core {
 public:
  pool_core(std::string name, const pool_options& options);
  ~pool_core() override;

  void resize(std::size_t threads) override;
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(); }

  timer_service& timers() override { return timers_.get(service_loop_count()); }
  [[nodiscard]] std::size_t service_loop_count() const noexcept override;
  task_list& tasks(std::uint16_t list_index) noexcept override;
  [[nodiscard]] std::size_t task_list_count() const noexcept override { return workers().size(); }
  [[nodiscard]] bool pin_to_one_thread() noexcept override { return false; }
  [[nodiscard]] std::uint8_t domain_for(const work_place& place) const override;

  // For the workers.

  [[nodiscard]] std::span<const std::unique_ptr<pool_worker>> workers() const noexcept {
    return {workers_.data(), seat_count_.load()};
  }
  [[nodiscard]] std::span<pool_domain> domains() noexcept { return domains_; }
  [[nodiscard]] const placement& places() const noexcept { return places_; }
  [[nodiscard]] std::size_t cpus() const noexcept { return cpus_; }
  [[nodiscard]] const std::atomic<std::size_t>& resting() const noexcept { return resting_; }
  [[nodiscard]] bool is_anyone_awake() const noexcept { return resting_.load() != running_threads_.load(); }
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_.load(); }

  /// Sees to it that a worker looks for a job just queued in a domain: one of that domain, unless all those are busy.
  void summon(std::size_t domain) noexcept;

  /// A resting worker has empty queues and takes no job before `end_rest`. The last to rest may end the pool.
  void begin_rest() noexcept;
  void end_rest() noexcept { resting_.fetch_sub(1); }

  /// True if the worker is still surplus. It has then passed on its queues, and its thread must end.
  bool retire(pool_worker& surplus) noexcept;

 private:
  [[nodiscard]] std::size_t thread_limit() const noexcept override { return size(); }
  void start_threads() override { resize(first_size_); }
  bool enqueue(const job_request& request, std::int64_t flags) override;
  void begin_stop() noexcept override;
  std::vector<thread_handle> take_threads() override;
  void describe(executor_stats& stats, stats_builder& figures) const override;

  void start_worker(std::size_t index);
  /// All of `summon` but the waking: gives the bell to ring, if any.
  const std::atomic<std::uint32_t>* choose_sleeper(std::size_t domain) noexcept;
  void ring_all() noexcept;
  void end_if_done() noexcept;

  placement places_;
  std::size_t cpus_;
  std::size_t first_size_;
  borrowed_timers timers_;
  std::vector<pool_domain> domains_;
  std::vector<std::unique_ptr<pool_worker>> workers_;  ///< Never resized: the first `seat_count_` are set.
  std::atomic<std::size_t> seat_count_{0};
  std::atomic<std::size_t> size_{0};
  std::atomic<bool> is_wound_down_{false};
  std::atomic<bool> has_ended_{false};

  alignas(cache_line) std::atomic<std::size_t> resting_{0};

  alignas(cache_line) std::mutex mutex_;
  struct seat_thread {
    thread_handle thread;
    bool is_running = false;
  };
  std::vector<seat_thread> threads_;
  std::atomic<std::size_t> running_threads_{0};
};

}  // namespace heddle::detail
