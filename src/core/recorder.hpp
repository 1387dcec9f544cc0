#pragma once

#include <cstdint>
#include <ctime>

#include <heddle/core/spin_lock.hpp>

#include "core/post_log.hpp"

namespace heddle::detail {

/// Counts and times what one thread runs. That thread alone calls it, except for the members marked "any thread".
///
/// 1. Every run is counted. Every run is timed too, unless the ticker is ticking and the label's runs have been short.
/// 2. Then a timed run stands for the untimed ones of its label that follow it, some 16 µs' worth. That counts the time
///    between runs, which must not add up to a gap.
/// 3. An untimed run that outlasts a tick is timed after all, from the last reading of the clock.
/// 4. A slow run, or more time between two readings than the samples explain, suspends the sampling of the labels
///    involved, for long enough to see whether it recurs.
/// 5. If it `shares_readings`, a run that is not usually tiny starts at the reading that ended the one before. The
///    thread must then follow any other work between two runs with a reading, or with `note_other_work`.
class recorder : pinned {
 public:
  explicit recorder(bool shares_readings = false) : shares_readings_{shares_readings} {}

  [[gnu::always_inline]] void begin(label name, std::int64_t stamp) noexcept {
    row& counts = posts_.rows().find(name);
    counts.count.add();
    if (--counts.runs_to_skip < 0) [[unlikely]] {
      begin_timed(counts, stamp);
    } else {
      current_.set(&counts);
    }
  }

  [[gnu::always_inline]] void end() noexcept {
    if (started_ != 0 || tick_ != ticker::now()) [[unlikely]] {
      end_timed();
    }
  }

  void note_other_work() noexcept { has_just_timed_ = false; }

  /// Runs `call` as a handler of its own inside the current one, whose time it does not count towards.
  void run_nested(label name, void (*call)(void*), void* argument) noexcept;

  /// How long the current run has lasted, or zero if that is very little. `awaits` have passed since the last call.
  std::int64_t run_age(std::uint64_t awaits) noexcept;

  /// Between runs: reads the clock, and accounts for the time since the last reading.
  std::int64_t read_clock() noexcept;
  /// Between runs: reads the clock, and leaves the time since the last reading to no handler.
  std::int64_t resume() noexcept;
  /// Brings the figures up to date before the thread waits. `resume` ends that.
  void go_idle() noexcept;
  [[nodiscard]] std::int64_t last_reading() const noexcept { return last_reading_; }

  void attach_thread() noexcept;
  void detach_thread() noexcept;

  post_log& posts() noexcept { return posts_; }

  /// Any thread. The running handler's row; null between runs.
  [[nodiscard]] row* current() const noexcept { return current_.get(); }
  /// Any thread.
  [[nodiscard]] const row_table& rows() const noexcept { return posts_.rows(); }
  /// Any thread.
  [[nodiscard]] std::int64_t lag() const noexcept;
  /// Any thread.
  [[nodiscard]] std::int64_t cpu_time() const noexcept;

  /// Any thread. The last reading of the clock, or zero while idle. It stands still only during a long run.
  [[nodiscard]] std::int64_t busy_since() const noexcept { return busy_since_.get(); }
  /// Any thread. Whether it is still in a run that the watchdog has found too long.
  [[nodiscard]] bool is_stalled() const noexcept {
    const std::int64_t since = busy_since();
    return since != 0 && since == watch.stalled_since.get();
  }

 private:
  void begin_timed(row& counts, std::int64_t stamp) noexcept;
  void end_timed() noexcept;
  void time_after_all(row& counts, std::int64_t time, std::int64_t if_older_than) noexcept;
  void plan_sampling(row& counts, std::int64_t duration) noexcept;
  void account_untimed(row& counts, std::uint64_t runs_begun) noexcept;
  void account_gap(std::int64_t time, const row* just_begun) noexcept;
  void end_sampling() noexcept;
  void set_reading(std::int64_t time) noexcept;

  std::int64_t started_ = 0;  ///< Zero unless the current run is timed.
  std::uint32_t tick_ = 0;
  std::uint32_t jitter_ = 1;
  std::int64_t last_reading_ = 0;
  std::int64_t nested_time_ = 0;  ///< Of the current run. It is not charged to the run, but uses up its time slice.
  std::int64_t pace_ = 1000;      ///< The usual time from the start of one untimed run to that of the next.
  published_pointer<row> current_;
  shared_value<std::int64_t> busy_since_;  ///< `last_reading_`, or zero while idle.
  shared_value<std::int64_t> latest_wait_;
  std::int64_t stamp_ = 0;  ///< Of the job that is being timed.
  row* sampled_ = nullptr;
  bool shares_readings_;
  bool has_just_timed_ = false;
  ticker::demand demand_;
  post_log posts_{row_table::use::running};

  mutable spin_lock cpu_lock_;  // Keeps the thread from ending while its clock is read.
  clockid_t cpu_clock_{};
  bool has_thread_ = false;
  std::int64_t cpu_of_past_threads_ = 0;

 public:
  /// Written by the watchdog; any thread may read it.
  struct {
    shared_value<int> thread_id;
    shared_value<std::uint64_t> stalls;
    shared_value<std::int64_t> stalled_since;  ///< `busy_since` in the latest stall.
  } watch;
};

}  // namespace heddle::detail
