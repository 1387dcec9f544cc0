#include "sim/crash_note.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>
#include <utility>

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
