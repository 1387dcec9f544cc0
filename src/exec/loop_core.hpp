#pragma once

#include <memory>
#include <string>

#include <heddle/exec/loop.hpp>

#include "core/executor_core.hpp"
#include "core/level_picker.hpp"
#include "core/worker.hpp"
#include "driver/driver.hpp"
#include "driver/inbox.hpp"
#include "driver/loop_timers.hpp"
#include "driver/spin_policy.hpp"
#include "exec/placement.hpp"

namespace heddle::detail {

/// A loop's state and its thread's main function. It works in turns: a bounded batch of jobs, then timers and I/O.
class loop_core final : public executor_core {
 public:
  loop_core(std::string name, const loop_options& options);

  timer_service& timers() noexcept override { return timers_; }
  task_list& tasks(std::uint16_t /*list_index*/) noexcept override { return tasks_; }
  [[nodiscard]] bool pin_to_one_thread() noexcept override { return true; }

  /// Serves `arriving` from the next turn until it leaves. On the loop's thread, once at most.
  void admit(guest& arriving) noexcept { guest_ = &arriving; }

 private:
  void start_threads() override;
  bool enqueue(const job_request& request, std::int64_t flags) override;
  void begin_stop() noexcept override { inbox_.interrupt(); }
  std::vector<thread_handle> take_threads() override;
  void describe(executor_stats& stats, stats_builder& figures) const override;

  void run(driver& io) noexcept;
  void run_turn() noexcept;
  void run_next(unsigned own_levels, unsigned inbox_levels) noexcept;
  void wind_down() noexcept;
  void idle(driver& io) noexcept;
  void sleep(driver& io, clock::time_point deadline) noexcept;
  void serve_guest(bool is_ending) noexcept;
  local_queues& own() noexcept { return worker_.own_queues(); }
  [[nodiscard]] bool has_jobs() noexcept { return (own().occupied | inbox_.occupied()) != 0; }

  placement place_;
  backend backend_;
  std::string backend_note_;
  thread_handle thread_;

  inbox inbox_;
  loop_timers timers_{*this, inbox_};

  // The loop's thread only.
  alignas(cache_line) std::unique_ptr<driver> driver_;
  guest* guest_ = nullptr;
  level_picker picker_;
  unsigned inbox_goes_first_ = 0;  ///< A bit for each level.
  spin_policy spinning_;
  task_list tasks_{task_list::sharing::one_thread};
  worker worker_;
};

}  // namespace heddle::detail
