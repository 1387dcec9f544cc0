#pragma once

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include <heddle/core/clock.hpp>
#include <heddle/core/spin_lock.hpp>

// All that the scheduler asks of the operating system: time, threads and sleep. With `open_driver` and `socket_calls`
// it is the seam at which a simulation takes over.
namespace heddle::detail {

class simulation;
class thread_gate;

/// Null except inside `sim::run`.
extern HEDDLE_FAST_THREAD_LOCAL simulation* this_simulation;
inline bool is_simulated() noexcept { return this_simulation != nullptr; }
/// Tells simulations apart; zero outside one.
std::uint64_t simulation_id() noexcept;

/// Kept by what can be woken, to fail the simulation that made it if the wake comes from any other thread.
class simulation_edge {
 public:
  simulation_edge() noexcept;

  void note_wake() const noexcept;

 private:
  std::shared_ptr<std::atomic<bool>> was_crossed_;  ///< Null outside a simulation, which it may outlive.
};

/// Inside a simulation, throws `std::logic_error`, which says that `what` cannot be simulated.
void refuse_if_simulated(std::string_view what);

/// Inside a simulation, lets its other threads run. The caller may hold no lock.
void take_simulated_step() noexcept;
inline void offer_switch() noexcept {
  if (is_simulated()) [[unlikely]] {
    take_simulated_step();
  }
}

/// From the system, or inside a simulation from its seed.
std::uint64_t random_seed();

/// Like `std::thread`, for a real or a simulated thread.
class thread_handle {
 public:
  thread_handle() noexcept = default;
  explicit thread_handle(std::thread real) noexcept : real_{std::move(real)} {}
  explicit thread_handle(std::shared_ptr<thread_gate> ended) noexcept : simulated_end_{std::move(ended)} {}

  [[nodiscard]] bool joinable() const noexcept { return real_.joinable() || simulated_end_ != nullptr; }
  void join();
  void detach();

 private:
  std::thread real_;
  std::shared_ptr<thread_gate> simulated_end_;
};

/// A time as a plain count of nanoseconds.
constexpr std::int64_t ticks_of(clock::time_point time) noexcept { return time.time_since_epoch().count(); }
constexpr std::int64_t ticks_of(clock::duration length) noexcept { return length.count(); }
constexpr clock::time_point time_at(std::int64_t ticks) noexcept { return clock::time_point{clock::duration{ticks}}; }
inline std::int64_t now_ticks() noexcept { return ticks_of(clock::now()); }

/// Starts a named thread with asynchronous signals blocked. Throws `std::system_error`, naming it.
thread_handle start_thread(const std::string& name, std::function<void()> body);

/// On such a thread: the signal mask of the host's thread that it descends from. Null on any other.
const sigset_t* host_signals() noexcept;

/// Like `start_thread`, but the thread first runs `prepare`. If that throws, the thread ends and the exception is
/// rethrown here.
thread_handle start_prepared_thread(const std::string& name, const std::function<void()>& prepare,
                                    std::function<void()> body);

/// Calls `prepare` and starts a detached thread, unless this process has done so; a child of `fork` has not.
/// `started_in` begins as all ones. After a failure the next call tries again. In a simulation it does nothing.
void start_once_per_process(std::atomic<std::uint32_t>& started_in, const char* name, void (*prepare)(),
                            void (*body)()) noexcept;

/// Sleeps while `word` holds `expected`, until `wake_sleepers` or `deadline`. May return early.
void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t expected,
              clock::time_point deadline = clock::time_point::max()) noexcept;
/// Uses only the address, so the word may already be gone.
void wake_sleepers(const std::atomic<std::uint32_t>* word, int most = std::numeric_limits<int>::max()) noexcept;

/// Tells the processor that this is a spin loop.
inline void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb" ::: "memory");
#endif
}

/// Waits a little longer at each call: spins, then yields, then sleeps.
class backoff {
 public:
  void wait() noexcept;

 private:
  unsigned rounds_ = 0;
};

/// For the few allocations that cannot be refused without losing accepted work: waits until there is memory.
template <class Attempt>
decltype(auto) insist(const Attempt& attempt) noexcept {
  for (backoff pause;; pause.wait()) {
    try {
      return attempt();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): tried again.
    }
  }
}

/// Opens once, and stays open. A waiter may destroy it as soon as it has passed.
class thread_gate {
 public:
  void open() noexcept {
    const auto* address = &word_;
    if (word_.exchange(opened, std::memory_order_acq_rel) == awaited) wake_sleepers(address);
  }
  [[nodiscard]] bool is_open() const noexcept { return word_.load(std::memory_order_acquire) == opened; }

  /// False if the deadline came first.
  bool wait(clock::time_point deadline = clock::time_point::max()) noexcept;

 private:
  static constexpr std::uint32_t shut = 0;
  static constexpr std::uint32_t awaited = 1;
  static constexpr std::uint32_t opened = 2;

  std::atomic<std::uint32_t> word_{shut};
};

/// How many times `fork` has made this process a child. Threads do not survive that.
extern std::atomic<std::uint32_t> fork_generation;

/// Has `fork` take `lock`, so that a child finds it free and its data whole. It must live as long as the process,
/// and no other such lock may be taken under it.
void hold_across_fork(spin_lock& lock) noexcept;

inline constexpr std::size_t cache_line = 64;

}  // namespace heddle::detail
