#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <heddle/core/operation.hpp>

#include "core/platform.hpp"
#include "sim/context.hpp"

namespace heddle::detail {

/// A simulation's threads, its time and its one source of chance.
///
/// Time moves a little at each step, and jumps to the next event when no thread can run. The seed also picks a
/// temperament, which is how often threads are switched and held up: some races need a fine interleaving, and others
/// need one thread to get far ahead.
class scheduler : pinned {
 public:
  enum class outcome : std::uint8_t { done, stuck, out_of_steps, out_of_time };

  /// Each step is counted in `progress`, for a real thread to watch.
  scheduler(std::uint64_t seed, clock::duration jitter, std::atomic<std::uint64_t>& progress);

  // For the host.

  outcome run_until(const std::function<bool()>& is_done, std::uint64_t most_steps,
                    clock::time_point limit = clock::time_point::max());
  /// Each that has not ended: its name, and what it is blocked on if that is known.
  [[nodiscard]] std::vector<std::pair<std::string, const operation*>> live_threads() const;
  [[nodiscard]] std::uint64_t steps_taken() const noexcept { return steps_taken_; }
  [[nodiscard]] bool has_threads() const noexcept { return !threads_.empty(); }
  /// If any are left at the end, call this instead of destroying the scheduler.
  void abandon_threads() const noexcept;

  // For the running thread.

  /// Does nothing for the host, which destroys what a run has left.
  void step() noexcept;
  void note_wait(const operation* awaited) noexcept { running_->awaited = awaited; }
  /// Nothing wakes a thread that sleeps on null. It returns no sooner than `deadline`.
  void sleep_on(const void* word, clock::time_point deadline) noexcept;
  /// Like `now`, but time passes for a thread that does nothing but watch it.
  clock::time_point read_clock() noexcept;

  // For either.

  std::shared_ptr<thread_gate> start_thread(const std::string& name, std::function<void()> body);
  bool wake_sleepers(const void* word, int most) noexcept;
  /// The host calls `event` at that time. It may not sleep.
  void call_at(clock::time_point time, std::function<void()> event) { timeline_.emplace(time, std::move(event)); }
  [[nodiscard]] clock::time_point now() const noexcept { return now_; }

  // The standard's distributions differ from library to library, so they are not used.
  std::uint64_t random() noexcept { return random_(); }
  std::uint64_t below(std::uint64_t bound) noexcept { return random() % bound; }
  bool chance(double of) noexcept { return of > 0 && static_cast<double>(random() >> 11U) < of * 0x1p53; }
  clock::duration between(clock::duration least, clock::duration most) noexcept {
    return least + clock::duration{below(static_cast<std::uint64_t>(ticks_of(most - least)) + 1)};
  }

 private:
  using timeline = std::multimap<clock::time_point, std::function<void()>>;

  struct thread {
    std::string name;
    std::unique_ptr<context> stack;
    const void* word = nullptr;
    const operation* awaited = nullptr;
    std::optional<timeline::iterator> alarm{};
  };

  void count_step() noexcept;
  void wake(thread& sleeper) noexcept;
  void hold_up(thread& held) noexcept;
  void run_due_events();
  void run_one_thread();

  std::mt19937_64 random_;
  const clock::duration jitter_;
  double switch_chance_;
  double hold_up_chance_;
  double late_wake_chance_;

  clock::time_point now_{std::chrono::hours{1}};  // The runtime takes a time of zero for none.
  timeline timeline_;
  std::list<thread> threads_;
  std::vector<thread*> runnable_;  ///< Without the running one.
  thread* running_ = nullptr;
  std::uint64_t steps_left_ = 0;
  std::uint64_t steps_taken_ = 0;
  unsigned readings_in_step_ = 0;
  std::atomic<std::uint64_t>& progress_;
};

}  // namespace heddle::detail
