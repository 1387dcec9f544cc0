#pragma once

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "driver/driver.hpp"
#include "sim/scheduler.hpp"
#include "sim/simulated_sockets.hpp"

namespace heddle::detail {

/// A loop's way to the simulated network. It behaves as one of the real back ends: epoll tries a request at once and
/// cancels it at once, while io_uring does both later, so that a cancelled request may yet succeed.
class simulated_driver final : public driver {
 public:
  simulated_driver(scheduler& threads, simulated_sockets& sockets, backend imitated) noexcept
      : scheduler_{threads}, sockets_{sockets}, imitated_{imitated} {}

  [[nodiscard]] backend kind() const noexcept override { return imitated_; }

  void poll() noexcept override {
    for (std::size_t left = ready_.size(); left != 0 && !ready_.empty(); --left) {
      request& pending = *ready_.front();
      ready_.pop_front();
      const bool is_cancelled = std::erase(cancelled_, &pending) != 0;
      if (!sockets_.attempt(pending)) {
        if (!is_cancelled) {
          watch(pending);
          continue;
        }
        pending.result = -ECANCELED;
      }
      --requests_;
      pending.finished();
    }
  }

  void wait(clock::time_point deadline) noexcept override {
    if (ready_.empty() && !is_woken_) scheduler_.sleep_on(this, deadline);
    is_woken_ = false;
    poll();
  }

  void wake() noexcept override {
    if (simulation_id() != simulation_) return;  // A real thread may not touch the scheduler.
    is_woken_ = true;
    scheduler_.wake_sleepers(this, 1);
  }

  bool submit(request& pending) noexcept override {
    if (imitated_ == backend::io_uring) {
      ready_.push_back(&pending);
    } else if (sockets_.attempt(pending)) {
      return true;
    } else {
      watch(pending);
    }
    ++requests_;
    return false;
  }

  bool cancel(request& pending) noexcept override {
    if (std::ranges::find(ready_, &pending) == ready_.end()) {
      sockets_.waiter_of(pending) = nullptr;
    } else {
      std::erase(ready_, &pending);
    }
    if (imitated_ == backend::epoll) {
      --requests_;
      return true;
    }
    ready_.push_back(&pending);
    cancelled_.push_back(&pending);
    return false;
  }

 private:
  void watch(request& pending) {
    sockets_.waiter_of(pending) = [this, &pending] {
      ready_.push_back(&pending);
      scheduler_.wake_sleepers(this, 1);
    };
  }

  scheduler& scheduler_;
  simulated_sockets& sockets_;
  const backend imitated_;
  const std::uint64_t simulation_ = simulation_id();
  std::deque<request*> ready_;  ///< Worth an attempt. Every other unfinished request is its socket's waiter.
  std::vector<request*> cancelled_;
  bool is_woken_ = false;
};

}  // namespace heddle::detail
