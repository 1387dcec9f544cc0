#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <heddle/core/spin_lock.hpp>

#include "core/job_queue.hpp"
#include "core/platform.hpp"
#include "core/post_log.hpp"
#include "driver/driver.hpp"
#include "driver/guest.hpp"

namespace heddle::detail {

/// The jobs that other threads give a loop, and the loop's sleep.
///
/// 1. Writers take `lock_`. That one atomic operation orders them, which gives posts their order, and it guards the
///    writing ends, the count of posts and `sleep_`.
/// 2. The loop reads up to `published_` without the lock, so a stalled writer never stalls it.
/// 3. The loop takes the lock only to fall asleep or to end. It sees every earlier job then, and every later writer
///    sees that it must wake the loop, or is refused.
/// 4. A writer wakes the loop after unlocking. `wakers_` keeps the loop, and so this object, from ending meanwhile.
class inbox : pinned {
 public:
  /// False once the loop has ended. Any thread.
  bool push(const job_request& request, std::int64_t flags);

  /// Makes the loop look around, as a job would. Any thread.
  void interrupt() noexcept;

  /// Any thread.
  [[nodiscard]] const row_table& posts() const noexcept { return posts_.rows(); }

  // The rest is for the loop's thread.

  /// A bit for each priority with jobs that `look` has seen.
  [[nodiscard]] unsigned occupied() const noexcept { return occupied_; }

  void look(priority level) noexcept {
    reading_end& queue = readers_[index_of(level)];
    queue.seen = published_[index_of(level)].position.load(std::memory_order_acquire);
    if (queue.seen != queue.reader.position()) occupied_ |= bit_of(level);
  }

  /// Whether `look` would see more at this level.
  [[nodiscard]] bool has_news(priority level) const noexcept {
    return published_[index_of(level)].position.load(std::memory_order_relaxed) != readers_[index_of(level)].seen;
  }

  /// True if there are jobs.
  bool look() noexcept {
    for (const priority level : {priority::high, priority::normal, priority::low}) look(level);
    return occupied_ != 0;
  }

  /// Starts to fetch the roots that the first jobs of normal priority carry, so that those cache misses overlap.
  void fetch_roots() const noexcept;

  job& front(std::size_t level) noexcept { return readers_[level].reader.front(); }

  void pop(std::size_t level, std::size_t payload_size) noexcept {
    reading_end& queue = readers_[level];
    queue.reader.pop(payload_size);
    if (queue.reader.position() == queue.seen) occupied_ &= ~bit_of(level);
  }

  /// Sleeps until there is a job, an interruption or an I/O event, or until `deadline`. May return early.
  /// If `bed` is given, the sleep is that guest's, and the driver is not heard.
  void sleep(driver& io, clock::time_point deadline, guest* bed = nullptr) noexcept;

  /// Refuses all further jobs, unless some are waiting.
  [[nodiscard]] bool try_close() noexcept;

 private:
  enum class sleep_state : std::uint8_t { awake, on_word, in_driver, in_guest };

  struct alignas(cache_line) published_end {
    std::atomic<std::byte*> position;
  };
  struct reading_end {
    job_reader reader;
    std::byte* seen = reader.position();
  };

  void unlock_and_wake() noexcept;
  [[nodiscard]] bool is_drained() const noexcept;

  alignas(cache_line) spin_lock lock_;
  sleep_state sleep_ = sleep_state::awake;
  bool is_interrupted_ = false;
  bool is_closed_ = false;
  std::array<job_writer, priority_count> writers_;
  post_log posts_{row_table::use::posting};

  std::array<published_end, priority_count> published_{
      {{writers_[0].position()}, {writers_[1].position()}, {writers_[2].position()}}};

  alignas(cache_line) std::uint8_t occupied_ = 0;
  std::array<reading_end, priority_count> readers_{
      {{job_reader{writers_[0]}}, {job_reader{writers_[1]}}, {job_reader{writers_[2]}}}};

  alignas(cache_line) std::atomic<std::uint32_t> wake_word_{0};
  std::atomic<std::uint32_t> wakers_{0};
  driver* sleeps_in_ = nullptr;
  guest* sleeps_with_ = nullptr;
};

}  // namespace heddle::detail
