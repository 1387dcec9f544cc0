#include "sim/lookout.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "observe/text.hpp"
#include "sim/sanitizers.hpp"

namespace heddle::detail {
namespace {

constexpr std::array fatal_signals{SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
constexpr std::size_t signal_stack_size = std::size_t{256} << 10U;  // The earlier handler may run on it too.

HEDDLE_FAST_THREAD_LOCAL const crash_note* own_note = nullptr;
constinit std::mutex notes_mutex;
constinit std::size_t note_count = 0;
constinit std::array<struct sigaction, NSIG> earlier_actions{};

void print_own_note() noexcept {
  const crash_note* const note = std::exchange(own_note, nullptr);
  [[maybe_unused]] const ssize_t written =
      note != nullptr ? ::write(STDERR_FILENO, note->text.data(), note->text.size()) : 0;
}

void on_fatal_signal(int signal, siginfo_t* details, void* /*context*/) noexcept {
  print_own_note();
  ::sigaction(signal, &earlier_actions[signal], nullptr);
  // A fault happens again by itself, with its address.
  if (details->si_code <= 0 || signal == SIGTRAP) static_cast<void>(std::raise(signal));
}

}  // namespace

hang_lookout::hang_lookout(std::chrono::milliseconds patience)
    : patience_{patience}, thread_{start_thread("heddle-sim", [this] { watch(); })} {}

hang_lookout::~hang_lookout() {
  finished_.open();
  thread_.join();
}

void hang_lookout::note_failure(std::string reason) {
  const std::scoped_lock lock{failure_mutex_};
  failure_ = std::move(reason);
}

void hang_lookout::watch() noexcept {
  for (std::uint64_t seen = 0; !finished_.wait(clock::now() + patience_);) {
    if (const std::uint64_t now = progress.load(std::memory_order_relaxed); std::exchange(seen, now) != now) continue;
    constexpr const char* advice =
        "All its threads share a real one, so a wait on a std::mutex, std::future, std::condition_variable, "
        "std::thread or atomic cannot be simulated; use Heddle's own waits, sim::thread and sim::work. "
        "A loop that polls, as with try_recv, must call sim::work each time round";
    const std::scoped_lock lock{failure_mutex_};
    fmt::print(stderr, "heddle: the simulation of seed {} has taken no step for {}. {}\n{}", seed.load(),
               readable(patience_), advice, failure_.empty() ? "" : "It had already failed: " + failure_ + '\n');
    return;
  }
}

crash_note::crash_note() {
  if (stack_t present{}; ::sigaltstack(nullptr, &present) == 0 && (present.ss_flags & SS_DISABLE) != 0) {
    signal_stack_.resize(signal_stack_size);
    const stack_t own{.ss_sp = signal_stack_.data(), .ss_flags = 0, .ss_size = signal_stack_.size()};
    ::sigaltstack(&own, nullptr);
  }
  own_note = this;
  const std::scoped_lock lock{notes_mutex};
  if (note_count++ != 0) return;
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(print_own_note);
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : fatal_signals) ::sigaction(signal, &action, &earlier_actions[signal]);
}

crash_note::~crash_note() {
  own_note = nullptr;
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  if (!signal_stack_.empty()) ::sigaltstack(&none, nullptr);
  const std::scoped_lock lock{notes_mutex};
  if (--note_count != 0) return;
  for (const int signal : fatal_signals) {
    struct sigaction present{};
    ::sigaction(signal, nullptr, &present);
    if (present.sa_sigaction == on_fatal_signal) ::sigaction(signal, &earlier_actions[signal], nullptr);
  }
}

}  // namespace heddle::detail
