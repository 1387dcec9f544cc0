#pragma once

#include <cstdint>

#include <heddle/core/atomic.hpp>

namespace heddle::detail {

/// Counts the workers of one domain that are searching for work or asleep, and decides who wakes whom.
///
/// 1. Whoever queues a job then calls `summon`, unless no worker rests; `open_queue` says how one that is about to
///    still sees the job. If a worker is searching, nobody is woken.
/// 2. So a searcher answers for every job queued while it searched. Before it sleeps it calls `begin_sleep` and then
///    looks at every queue once more. If instead it finds a job, and was the last searcher, it looks at every queue
///    once more and calls `summon` for what is left.
/// 3. Publishing a job, those looks and everything here are sequentially consistent: either the look sees the job, or
///    `summon` sees that nobody is searching.
/// 4. `summon` turns a sleeper into a searcher and leaves a token, which any sleeper may take. A sleeper that wants to
///    get up by itself must `cancel_sleep`; if that fails, a token is on its way and it must take one.
class idle_workers {
 public:
  enum class answer : std::uint8_t {
    all_busy,
    searching,
    wake_one,  ///< A token was left: the caller must wake a thread that sleeps on `bell`.
  };

  [[nodiscard]] answer summon() noexcept {
    std::uint32_t seen = counts_.load(seq_cst);
    do {
      if (seen == 0) return answer::all_busy;
      if (seen % one_sleeper != 0) return answer::searching;
    } while (!counts_.compare_exchange_weak(seen, seen - one_sleeper + 1, seq_cst, seq_cst));
    bell_.fetch_add(1, release);
    return answer::wake_one;
  }

  [[nodiscard]] bool is_anyone_idle() const noexcept { return counts_.load(seq_cst) != 0; }
  [[nodiscard]] bool has_token() const noexcept { return bell_.load(relaxed) % one_ring != 0; }
  [[nodiscard]] std::uint32_t searchers() const noexcept { return counts_.load(relaxed) % one_sleeper; }

  void begin_search() noexcept { counts_.fetch_add(1, seq_cst); }
  /// True for the last searcher (rule 2).
  [[nodiscard]] bool end_search() noexcept { return counts_.fetch_sub(1, seq_cst) % one_sleeper == 1; }

  /// Takes a searcher through its sleep. `block(seen)` may wait while `bell` holds `seen`; `pause` waits a moment.
  template <class MustRise, class Block, class Pause>
  void sleep(MustRise must_rise, Block block, Pause pause) {
    begin_sleep();
    for (std::uint32_t seen = 0; !take_token(seen);) {
      if (!must_rise()) {
        block(seen);
      } else if (cancel_sleep()) {
        return;
      } else {
        pause();
      }
    }
  }

  /// Changes `bell` without leaving a token, so that sleepers, once woken, look at whatever else has changed.
  void ring() noexcept { bell_.fetch_add(one_ring, release); }

  [[nodiscard]] const atomic<std::uint32_t>& bell() const noexcept { return bell_; }

 private:
  void begin_sleep() noexcept { counts_.fetch_add(one_sleeper - 1, seq_cst); }

  /// True if the caller is a searcher again.
  [[nodiscard]] bool cancel_sleep() noexcept {
    std::uint32_t seen = counts_.load(seq_cst);
    do {
      if (seen < one_sleeper) return false;
    } while (!counts_.compare_exchange_weak(seen, seen - one_sleeper + 1, seq_cst, seq_cst));
    return true;
  }

  /// True if the caller is a searcher again. Otherwise it may sleep for as long as `bell` holds `seen`.
  [[nodiscard]] bool take_token(std::uint32_t& seen) noexcept {
    seen = bell_.load(acquire);
    while (seen % one_ring != 0) {
      if (bell_.compare_exchange_weak(seen, seen - 1, acquire, acquire)) return true;
    }
    return false;
  }

  static constexpr std::uint32_t one_sleeper = 1U << 16U;
  static constexpr std::uint32_t one_ring = 1U << 16U;

  atomic<std::uint32_t> counts_{0};  ///< Sleepers above, searchers below.
  atomic<std::uint32_t> bell_{0};    ///< Rings above, tokens below.
};

}  // namespace heddle::detail
