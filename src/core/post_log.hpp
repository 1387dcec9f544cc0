#pragma once

#include <cstdint>

#include "core/row_table.hpp"
#include "core/ticker.hpp"

namespace heddle::detail {

/// Counts and dates the jobs that one writer queues. Under dense load it reuses a reading of the clock for a few
/// microseconds' worth of posts, and never past a tick.
class post_log {
 public:
  explicit post_log(row_table::use purpose) : rows_{purpose} {}

  /// Returns the job's stamp, which is even.
  std::int64_t note(label name, bool starts_task = false, std::int64_t due = 0) noexcept {
    count(rows_.find(name), starts_task);
    if (due != 0) return even(due);
    if (!is_stamp_fresh()) [[unlikely]] {
      read_clock();
      return stamp_;
    }
    return reuse_stamp();
  }

  /// The usual case of `note`, with no call in it. False, and nothing is done, in any other.
  [[gnu::always_inline]] bool try_note(label name, bool starts_task, std::int64_t& stamp) noexcept {
    row* const counts = rows_.find_cached(name);
    if (counts == nullptr || !is_stamp_fresh()) [[unlikely]] {
      return false;
    }
    count(*counts, starts_task);
    stamp = reuse_stamp();
    return true;
  }

  /// The next post reads the clock. Call before a pause of unknown length.
  void forget_time() noexcept {
    reuses_granted_ -= reuses_left_;
    reuses_left_ = 0;
  }

  /// While one lives, posts share one reading. For the tasks that one call to the driver wakes.
  class burst : pinned {
   public:
    explicit burst(post_log& log) noexcept : log_{log} { mark(true); }
    ~burst() { mark(false); }

   private:
    void mark(bool is_burst) noexcept {
      log_.forget_time();
      log_.is_burst_ = is_burst;
    }

    post_log& log_;
  };

  row_table& rows() noexcept { return rows_; }
  [[nodiscard]] const row_table& rows() const noexcept { return rows_; }

 private:
  static constexpr std::int64_t even(std::int64_t time) noexcept { return time - (time % 2); }

  [[gnu::always_inline]] static void count(row& counts, bool starts_task) noexcept {
    counts.posted.add();
    if (starts_task) counts.tasks_created.add();
  }
  [[nodiscard]] bool is_stamp_fresh() const noexcept { return reuses_left_ > 0 && tick_ == ticker::now(); }
  std::int64_t reuse_stamp() noexcept {
    --reuses_left_;
    return stamp_;
  }
  void read_clock() noexcept;

  std::int64_t stamp_ = 0;
  std::int32_t reuses_left_ = 0;
  std::uint32_t tick_ = 0;
  std::int32_t reuses_granted_ = 0;
  bool is_burst_ = false;
  ticker::demand demand_;
  row_table rows_;
};

}  // namespace heddle::detail
