#include "core/platform.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <optional>
#include <random>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "core/affinity.hpp"
#include "core/simulation.hpp"

namespace heddle {

clock::time_point clock::now() noexcept {
  if (detail::is_simulated()) [[unlikely]] {
    return detail::this_simulation->now();
  }
  timespec time;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled next.
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return time_point{std::chrono::seconds{time.tv_sec} + duration{time.tv_nsec}};
}

namespace detail {
namespace {

constexpr std::size_t max_thread_name = 15;

/// On a thread of Heddle's: the signal mask of the host's thread that it descends from.
thread_local std::optional<sigset_t> host_signal_mask;

sigset_t asynchronous_signals() noexcept {
  sigset_t signals;
  ::sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT}) ::sigdelset(&signals, fault);
  return signals;
}

class fork_locks {
 public:
  static fork_locks& instance() {
    static auto* const locks = new fork_locks;
    return *locks;
  }

  void add(spin_lock& lock) {
    const spin_lock::guard guard{list_lock_};
    locks_.push_back(&lock);
  }

 private:
  fork_locks() {
    ::pthread_atfork([] { instance().lock_all(); }, [] { instance().unlock_all(); }, [] { instance().enter_child(); });
  }

  void lock_all() noexcept {
    list_lock_.lock();
    for (spin_lock* lock : locks_) lock->lock();
  }

  void unlock_all() noexcept {
    for (spin_lock* lock : locks_) lock->unlock();
    list_lock_.unlock();
  }

  void enter_child() noexcept {
    unlock_all();
    fork_generation.fetch_add(1, std::memory_order_relaxed);
    if (host_signal_mask) ::pthread_sigmask(SIG_SETMASK, &*host_signal_mask, nullptr);
    undo_inherited(this_thread_pin());
  }

  spin_lock list_lock_;
  std::vector<spin_lock*> locks_;
};

/// Before there are threads, so that no child of `fork` inherits the guard of that static while it is held.
[[gnu::constructor]] void make_fork_locks() { fork_locks::instance(); }

}  // namespace

constinit std::atomic<std::uint32_t> fork_generation{0};

void hold_across_fork(spin_lock& lock) noexcept {
  insist([&] { fork_locks::instance().add(lock); });
}

const sigset_t* host_signals() noexcept { return host_signal_mask ? &*host_signal_mask : nullptr; }

HEDDLE_FAST_THREAD_LOCAL simulation* this_simulation = nullptr;

std::uint64_t simulation_id() noexcept { return is_simulated() ? this_simulation->id : 0; }

simulation_edge::simulation_edge() noexcept
    : was_crossed_{is_simulated() ? this_simulation->was_woken_from_outside : nullptr} {}

void simulation_edge::note_wake() const noexcept {
  if (was_crossed_ == nullptr || (is_simulated() && this_simulation->was_woken_from_outside == was_crossed_)) return;
  was_crossed_->store(true);
}

void refuse_if_simulated(std::string_view what) {
  if (!is_simulated()) return;
  throw std::logic_error{fmt::format("heddle: {} cannot be simulated; use it outside sim::run", what)};
}

void take_simulated_step() noexcept { this_simulation->step(); }

std::uint64_t random_seed() { return is_simulated() ? this_simulation->random() : std::random_device{}(); }

void thread_handle::join() {
  if (const auto ended = std::move(simulated_end_)) {
    ended->wait();
  } else {
    real_.join();
  }
}

void thread_handle::detach() {
  if (std::exchange(simulated_end_, nullptr) == nullptr) real_.detach();
}

thread_handle start_thread(const std::string& name, std::function<void()> body) {
  if (is_simulated()) return thread_handle{this_simulation->start_thread(name, std::move(body))};
  struct signal_block {
    signal_block() noexcept {
      const sigset_t blocked = asynchronous_signals();
      ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
    }
    ~signal_block() { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  };
  const signal_block block;  // The new thread inherits this mask.
  try {
    return thread_handle{std::thread{[name = name.substr(0, max_thread_name), body = std::move(body),
                                      mask = host_signal_mask.value_or(block.before), pin = this_thread_pin()] {
      undo_inherited(pin);
      ::pthread_setname_np(::pthread_self(), name.c_str());
      host_signal_mask = mask;
      body();
    }}};
  } catch (const std::system_error& error) {
    throw std::system_error{error.code(), fmt::format("cannot start a thread for {:?}", name)};
  }
}

thread_handle start_prepared_thread(const std::string& name, const std::function<void()>& prepare,
                                    std::function<void()> body) {
  if (is_simulated()) {  // Callers hold locks, so they must not wait for another thread.
    prepare();
    return start_thread(name, std::move(body));
  }
  thread_gate prepared;
  std::exception_ptr error;
  thread_handle thread = start_thread(name, [&, body = std::move(body)] {
    try {
      prepare();
    } catch (...) {
      error = std::current_exception();
    }
    const bool is_ready = !error;
    prepared.open();
    if (is_ready) body();
  });
  prepared.wait();
  if (!error) return thread;
  thread.join();
  std::rethrow_exception(error);
}

void start_once_per_process(std::atomic<std::uint32_t>& started_in, const char* name, void (*prepare)(),
                            void (*body)()) noexcept {
  if (is_simulated()) return;
  const std::uint32_t generation = fork_generation.load(std::memory_order_relaxed);
  if (started_in.exchange(generation, std::memory_order_relaxed) == generation) return;
  try {
    prepare();
    start_thread(name, body).detach();
  } catch (...) {
    started_in.store(~0U, std::memory_order_relaxed);
  }
}

void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t expected, clock::time_point deadline) noexcept {
  if (is_simulated()) {
    if (word.load() == expected) this_simulation->sleep_on(&word, deadline);
    return;
  }
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline.time_since_epoch());
  const timespec until{seconds.count(), (deadline.time_since_epoch() - seconds).count()};
  ::syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected,
            deadline == clock::time_point::max() ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
}

void wake_sleepers(const std::atomic<std::uint32_t>* word, int most) noexcept {
  if (is_simulated() && this_simulation->wake_sleepers(word, most)) return;
  ::syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, most);
}

void backoff::wait() noexcept {
  constexpr unsigned spinning_rounds = 8;
  constexpr unsigned yielding_rounds = 16;
  if (rounds_ < spinning_rounds) {
    for (unsigned i = 0; i < 1U << rounds_; ++i) relax();
  } else if (rounds_ < spinning_rounds + yielding_rounds) {
    std::this_thread::yield();
  } else {  // Yielding never lets a thread of lower real-time priority run.
    std::this_thread::sleep_for(std::chrono::microseconds{100});
    return;
  }
  ++rounds_;
}

bool thread_gate::wait(clock::time_point deadline) noexcept {
  std::uint32_t seen = shut;
  word_.compare_exchange_strong(seen, awaited, std::memory_order_relaxed);
  while (!is_open()) {
    if (deadline != clock::time_point::max() && clock::now() >= deadline) return false;
    // With a time limit the kernel does not restart the wait after a signal. ThreadSanitizer, which puts off a host
    // thread's handlers until it is back in instrumented code, needs that.
    sleep_on(word_, awaited, std::min(deadline, clock::time_point::max() - clock::duration{1}));
  }
  return true;
}

}  // namespace detail
}  // namespace heddle
