#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/platform.hpp"

namespace heddle {
class executor_owner;
class operation;
enum class backend : std::uint8_t;
}  // namespace heddle

namespace heddle::detail {

class driver;
class socket_calls;
namespace chaos_delay {
class table;
}

/// What stands in for the operating system inside `sim::run`. Its threads take turns on one real thread.
///
/// 1. Only `step` and `sleep_on` let another thread run. So neither may be called under a `spin_lock` or a
///    `std::mutex`, and `backoff` only ever waits for a real thread.
/// 2. The order of a run follows from the calls made here. Whether one is made may depend on nothing real: not the
///    ticker, an address, or what an earlier run has left behind.
class simulation : pinned {
 public:
  virtual clock::time_point now() noexcept = 0;
  /// The gate opens when the thread has ended.
  virtual std::shared_ptr<thread_gate> start_thread(const std::string& name, std::function<void()> body) = 0;
  virtual void sleep_on(const void* word, clock::time_point deadline) noexcept = 0;
  /// False if none of its threads sleeps on `word`.
  virtual bool wake_sleepers(const void* word, int most) noexcept = 0;
  /// A little time passes, and other threads may run.
  virtual void step() noexcept = 0;
  /// For the report of a failed run: what the calling thread is blocked on, or null.
  virtual void note_wait(const operation* awaited) noexcept = 0;
  virtual std::uint64_t random() noexcept = 0;
  virtual std::unique_ptr<driver> open_driver(backend requested) = 0;
  virtual socket_calls& sockets() noexcept = 0;

  const std::uint64_t id = ++last_id_;
  std::size_t cpus = 1;
  bool switches_after_posts = false;
  std::atomic<std::uint64_t> last_task_id{0};
  /// By name, its own copies of the executors that a process has one of.
  std::map<std::string, std::shared_ptr<executor_owner>> services;
  /// Its own copy of the chaos delays, made at first use.
  std::shared_ptr<chaos_delay::table> delays;
  std::atomic<bool> has_delays{false};
  /// See `simulation_edge`.
  const std::shared_ptr<std::atomic<bool>> was_woken_from_outside = std::make_shared<std::atomic<bool>>(false);

 protected:
  ~simulation() = default;

 private:
  static inline std::atomic<std::uint64_t> last_id_{0};
};

}  // namespace heddle::detail
