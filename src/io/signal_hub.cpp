#include "io/signal_hub.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "core/platform.hpp"

namespace heddle::detail {
namespace {

// What the handler touches.
constinit std::array<std::atomic<std::uint32_t>, NSIG> arrivals{};
constinit std::array<struct sigaction, NSIG> host_actions{};
constinit std::atomic<pid_t> watching_process{0};
constinit std::atomic<int> doorbell_number{-1};

void count_arrival(int signal) noexcept { arrivals[static_cast<std::size_t>(signal)].fetch_add(1); }

void catch_signal(int signal) {
  const int interrupted_error = errno;
  if (watching_process.load() == ::getpid()) {
    count_arrival(signal);
    ::eventfd_write(doorbell_number.load(), 1);
  } else {  // A forked child, where nobody listens: the signal does what it would have done without Heddle.
    ::sigaction(signal, &host_actions[static_cast<std::size_t>(signal)], nullptr);
    ::raise(signal);
  }
  errno = interrupted_error;
}

bool is_caught_by_hub(int signal) noexcept {
  struct sigaction present{};
  return ::sigaction(signal, nullptr, &present) == 0 && present.sa_handler == &catch_signal;
}

}  // namespace

signal_hub& signal_hub::instance() {
  static auto* const hub = new signal_hub;
  return *hub;
}

std::uint32_t signal_hub::count(int signal) noexcept { return arrivals[static_cast<std::size_t>(signal)].load(); }

void signal_hub::watch(signal_listener& listener, std::span<const int> signals) {
  const std::lock_guard lock{mutex_};
  if (watching_process.load() != ::getpid()) start_watching();
  listeners_.push_back(&listener);
  struct sigaction action{};
  action.sa_handler = &catch_signal;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  for (const int signal : signals) {
    ++watchers_[static_cast<std::size_t>(signal)];
    if (!is_caught_by_hub(signal)) ::sigaction(signal, &action, &host_actions[static_cast<std::size_t>(signal)]);
  }
  update_blocked_signals();
}

void signal_hub::unwatch(signal_listener& listener, std::span<const int> signals) noexcept {
  const std::lock_guard lock{mutex_};
  std::erase(listeners_, &listener);
  for (const int signal : signals) {
    const auto index = static_cast<std::size_t>(signal);
    // A handler that the program has installed in the meantime stays.
    if (--watchers_[index] == 0 && is_caught_by_hub(signal)) ::sigaction(signal, &host_actions[index], nullptr);
  }
  if (watching_process.load() == ::getpid()) update_blocked_signals();  // A forked child shares the parent's signalfd.
}

void signal_hub::update_blocked_signals() noexcept {
  sigset_t watched;
  ::sigemptyset(&watched);
  for (int signal = 1; signal < NSIG; ++signal) {
    if (watchers_[static_cast<std::size_t>(signal)] != 0) ::sigaddset(&watched, signal);
  }
  ::signalfd(blocked_signals_.get(), &watched, 0);  // Wakes the thread if one of them is pending.
}

void signal_hub::start_watching() {
  sigset_t none;
  ::sigemptyset(&none);
  doorbell_ = unique_descriptor::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd for a signal_set");
  blocked_signals_ =
      unique_descriptor::checked(::signalfd(-1, &none, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd for a signal_set");
  start_thread("heddle-signals", [this] { run(); }).detach();
  doorbell_number.store(doorbell_.get());
  watching_process.store(::getpid());
}

void signal_hub::run() noexcept {
  std::array<pollfd, 2> sources{{{doorbell_.get(), POLLIN, 0}, {blocked_signals_.get(), POLLIN, 0}}};
  for (;;) {
    ::poll(sources.data(), sources.size(), -1);
    eventfd_t rings = 0;
    ::eventfd_read(doorbell_.get(), &rings);
    const std::lock_guard lock{mutex_};
    for (signalfd_siginfo arrived{}; ::read(blocked_signals_.get(), &arrived, sizeof arrived) > 0;) {
      count_arrival(static_cast<int>(arrived.ssi_signo));
    }
    for (signal_listener* listener : listeners_) listener->signals_arrived();
  }
}

}  // namespace heddle::detail
