#include <heddle/io/signal_set.hpp>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/platform.hpp"
#include "io/failure.hpp"
#include "io/signal_hub.hpp"

namespace heddle {
namespace detail {
namespace {

void require_catchable(int signal) {
  // A handler that returns from a fault meets the fault again.
  const bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
  struct sigaction present{};
  if (is_fault || signal == SIGKILL || signal == SIGSTOP || ::sigaction(signal, nullptr, &present) != 0) {
    throw io_failure(EINVAL, "signal_set", "cannot catch signal " + std::to_string(signal));
  }
}

}  // namespace

/// A set has a signal to give whenever the hub's count of it is ahead of the set's own.
class signal_subscription final : signal_listener, pinned {
 public:
  explicit signal_subscription(std::initializer_list<int> signals) {
    refuse_if_simulated("signal_set");
    if (signals.size() == 0) throw std::invalid_argument{"a signal_set needs at least one signal"};
    for (const int signal : signals) {
      require_catchable(signal);
      if (std::ranges::find(signals_, signal) != signals_.end()) continue;
      signals_.push_back(signal);
      taken_.push_back(signal_hub::count(signal));
    }
    signal_hub::instance().watch(*this, signals_);
  }

  ~signal_subscription() { signal_hub::instance().unwatch(*this, signals_); }

  bool take_or_wait(signal_operation& operation) noexcept {
    wait_queue::access queue{waiters_};
    if (find_untaken()) {
      operation.signal_ = take();
      return true;
    }
    queue.enqueue(operation);
    return false;
  }

 private:
  void signals_arrived() noexcept override {
    wait_queue::access queue{waiters_};
    while (find_untaken()) {
      waiter* woken = queue.wake_next();
      if (woken == nullptr) return;
      static_cast<signal_operation*>(woken)->signal_ = take();
    }
  }

  /// Moves the cursor to a signal that has arrived. It goes round, so a storm of one signal cannot hide another.
  bool find_untaken() noexcept {
    for (std::size_t tried = 0; tried < signals_.size(); ++tried, step()) {
      if (signal_hub::count(signals_[cursor_]) != taken_[cursor_]) return true;
    }
    return false;
  }

  int take() noexcept {
    const int signal = signals_[cursor_];
    ++taken_[cursor_];
    step();
    return signal;
  }

  void step() noexcept { cursor_ = (cursor_ + 1) % signals_.size(); }

  std::vector<int> signals_;
  std::vector<std::uint32_t> taken_;
  std::size_t cursor_ = 0;
  wait_queue waiters_;  ///< Its lock guards the two above.
};

bool signal_operation::start() { return set_->take_or_wait(*this); }

}  // namespace detail

signal_set::signal_set(std::initializer_list<int> signals) : subscription_{new detail::signal_subscription{signals}} {}

signal_set::signal_set(signal_set&& other) noexcept : subscription_{std::exchange(other.subscription_, nullptr)} {}

signal_set& signal_set::operator=(signal_set other) noexcept {
  std::swap(subscription_, other.subscription_);
  return *this;
}

signal_set::~signal_set() { delete subscription_; }

detail::signal_operation signal_set::next() {
  if (subscription_ == nullptr) throw std::logic_error{"this signal_set was moved from"};
  return detail::signal_operation{*subscription_};
}

}  // namespace heddle
