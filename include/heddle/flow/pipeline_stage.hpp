#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <heddle/core/executor.hpp>
#include <heddle/flow/channel_state.hpp>
#include <heddle/flow/mutex.hpp>

namespace heddle {

struct stage_options {
  std::optional<executor> on{};   ///< Default: the executor of the task that runs the pipeline.
  bool dedicated_thread = false;  ///< In place of `on`: threads of its own, one for each worker, which may block.
  /// How many items it works on at once. Above one, its function must be safe to call from several threads.
  std::size_t concurrency = 1;
  /// How many items may wait for it. Default: 256; after `batch`, twice its concurrency; after a receiver, as that has.
  std::optional<std::size_t> queue{};
  bool ordered = true;  ///< Whether results leave in the order that their items came.
};

/// The three times are sums over the stage's workers, and include what each is doing now.
struct stage_stats {
  std::string name;
  std::size_t concurrency = 0;
  std::size_t queued = 0;
  std::size_t capacity = 0;
  std::uint64_t received = 0;
  std::uint64_t emitted = 0;
  std::chrono::nanoseconds busy{};     ///< In its function.
  std::chrono::nanoseconds starved{};  ///< Waiting for the stage before.
  std::chrono::nanoseconds blocked{};  ///< Waiting for room in the stage after, or for its turn.
};

namespace detail {

enum class activity : std::uint8_t { busy, starved, blocked, none };

/// One worker's figures. That worker writes them, and any thread may read.
class alignas(64) stage_meter : pinned {
 public:
  /// Returns how long the previous activity lasted.
  clock::duration begin(activity next) noexcept;
  void count(std::size_t received, std::size_t emitted) noexcept {
    received_.store(received_.load(std::memory_order_relaxed) + received, std::memory_order_relaxed);
    emitted_.store(emitted_.load(std::memory_order_relaxed) + emitted, std::memory_order_relaxed);
  }
  void add_to(stage_stats& stats) noexcept;

 private:
  spin_lock lock_;
  activity current_ = activity::none;
  clock::time_point since_;
  clock::duration totals_[static_cast<std::size_t>(activity::none) + 1]{};
  std::atomic<std::uint64_t> received_{0};
  std::atomic<std::uint64_t> emitted_{0};
};

/// Lets numbered turns through one at a time, in order.
class turnstile : pinned {
 public:
  class [[nodiscard]] turn final : public waiter {
   public:
    turn(turnstile& gate, std::uint64_t number) noexcept : gate_{gate}, number_{number} {}
    bool start() noexcept;

   private:
    friend class turnstile;
    turnstile& gate_;
    std::uint64_t number_;
  };

  void advance() noexcept;

 private:
  std::uint64_t now_serving_ = 0;
  wait_queue waiters_;
};

/// The part of a pipeline's stage that does not depend on its types.
class stage : pinned {
 public:
  /// Throws `std::invalid_argument` for options that contradict one another.
  stage(label name, const stage_options& options);
  virtual ~stage() = default;

  [[nodiscard]] label name() const noexcept { return name_; }
  [[nodiscard]] const stage_options& options() const noexcept { return options_; }

  /// The last worker to run out of input closes the output. One that fails leaves it open, so that no later stage
  /// mistakes a failure for the end.
  task<> run_worker(std::size_t index);
  /// Gives up its channels, once no worker runs.
  void shut() noexcept;
  [[nodiscard]] stage_stats stats();

 protected:
  virtual task<> work(stage_meter& meter) = 0;
  virtual void drop_input() noexcept = 0;
  virtual void drop_output() noexcept = 0;

  void watch(const channel_end& input);
  [[nodiscard]] bool keeps_order() const noexcept { return options_.ordered && options_.concurrency > 1; }
  /// How many items a worker should take next, given that it was `busy` so long with `taken`. Only items too small to
  /// be worth sharing out singly are taken several at a time.
  [[nodiscard]] std::size_t next_share(std::size_t taken, clock::duration busy) const noexcept;

  // To keep order, a worker takes its items and a turn under `intake_`, and passes `outlet_` to send the results.
  mutex intake_;
  std::uint64_t next_turn_ = 0;
  turnstile outlet_;

 private:
  label name_;
  stage_options options_;
  std::size_t largest_share_ = 1;
  std::unique_ptr<stage_meter[]> meters_;
  std::atomic<std::size_t> unfinished_;
  spin_lock input_lock_;
  const channel_end* input_ = nullptr;
};

}  // namespace detail
}  // namespace heddle
