#pragma once

#include <algorithm>
#include <cstdint>

#include "core/platform.hpp"

namespace heddle::detail {

/// Decides whether a thread that has run out of work should spin before it sleeps. Waking a sleeper takes tens of
/// microseconds, so a short spin pays when the next job usually comes within it, and is pure waste otherwise.
class spin_policy {
 public:
  explicit spin_policy(bool has_other_cpus) noexcept : may_spin_{has_other_cpus && !is_simulated()} {}

  /// Only a job from another thread earns more spinning. A server that spun for I/O would never stop.
  enum class finding : std::uint8_t { nothing, job, other_work };

  /// Spins on `look` for as long as that is likely to pay, and not past `deadline`. True if work came.
  template <class Look>
  bool spin(std::int64_t now, std::int64_t deadline, Look look) noexcept {
    if (credit_ == 0) return false;
    const std::int64_t until = std::min(now + (is_trial_ ? trial_spin : usual_spin), deadline);
    finding found = look();
    for (int looks = 1; found == finding::nothing && (looks % looks_per_reading != 0 || now_ticks() < until); ++looks) {
      relax();
      found = look();
    }
    if (found == finding::job) return paid_off();
    credit_ = std::max(credit_ - (found == finding::nothing ? 2 : 1), 0);
    if (credit_ == 0) trial_interval_ = std::min(2 * trial_interval_, longest_trial_interval);
    return found != finding::nothing;
  }

  [[nodiscard]] bool is_paying_off() const noexcept { return credit_ != 0; }

  /// A job ended a sleep of this length. A run of short sleeps earns a trial.
  void note_woken_after(std::int64_t slept) noexcept {
    if (!may_spin_ || credit_ != 0) return;
    short_sleeps_ = slept < short_sleep ? short_sleeps_ + 1 : 0;
    if (short_sleeps_ < trial_interval_) return;
    short_sleeps_ = 0;
    credit_ = 1;
    is_trial_ = true;
  }

 private:
  // In nanoseconds. A trial is long enough for a peer that is asleep to wake and answer.
  static constexpr std::int64_t usual_spin = 20'000;
  static constexpr std::int64_t trial_spin = 100'000;
  static constexpr std::int64_t short_sleep = 200'000;
  static constexpr int looks_per_reading = 16;
  static constexpr int most_credit = 8;
  static constexpr int shortest_trial_interval = 2;
  static constexpr int longest_trial_interval = 256;

  bool paid_off() noexcept {
    credit_ = std::min(credit_ + 1, most_credit);
    is_trial_ = is_trial_ && credit_ < 4;
    if (credit_ == most_credit) trial_interval_ = shortest_trial_interval;
    return true;
  }

  bool may_spin_;
  bool is_trial_ = false;
  int credit_ = 0;
  int short_sleeps_ = 0;
  int trial_interval_ = shortest_trial_interval;
};

}  // namespace heddle::detail
