#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <heddle/core/executor.hpp>
#include <heddle/core/work.hpp>

namespace heddle {

enum class pace : std::uint8_t {
  fixed_rate,   ///< Runs are due a period apart. After a stall there is one run, not a burst.
  fixed_delay,  ///< A run is due a period after the last one ended.
};

struct periodic_options {
  std::optional<time_span> first_after{};  ///< Default: one period.
  heddle::pace pace = pace::fixed_rate;
  time_span jitter{};  ///< Each run is put off by a random time up to this, without shifting the schedule.
  heddle::priority priority = priority::normal;
};

namespace detail {

class periodic_state;

class periodic_function {
 public:
  virtual ~periodic_function() = default;
  /// Returns the rest of the run, or an empty task if it is over.
  virtual task<> begin_run() = 0;
};

template <class Fn>
class periodic_calling final : public periodic_function {
 public:
  explicit periodic_calling(Fn fn) : fn_{std::move(fn)} {}

  task<> begin_run() override {
    static_assert(std::invocable<Fn&>, "heddle: every takes a callable with no parameters, which may return a task");
    if constexpr (async_work<Fn>) {
      return [](Fn& fn) -> task<> { static_cast<void>(co_await fn()); }(fn_);
    } else {
      static_cast<void>(fn_());
      return {};
    }
  }

 private:
  Fn fn_;
};

}  // namespace detail

/// Keeps a function running on a schedule; see `executor::every`. It may outlive its executor. An exception from a run
/// goes to `on_error`, and the schedule goes on.
class [[nodiscard("the function stops running when this is destroyed")]] periodic {
 public:
  periodic() noexcept = default;
  periodic(const executor& where, time_span period, label name, std::unique_ptr<detail::periodic_function> function,
           const periodic_options& options);
  periodic(periodic&&) noexcept = default;
  periodic& operator=(periodic other) noexcept {
    state_.swap(other.state_);
    return *this;
  }

  /// No run begins after this. A run in progress is cancelled and, unless it is the caller, waited for. On a loop or
  /// pool thread that wait is a misuse, which goes to `on_error`: use `stop` there.
  ~periodic();

  /// Ends the schedule at once. The task then waits, shielded, until a run in progress has been cancelled and ended.
  task<> stop();

 private:
  std::shared_ptr<detail::periodic_state> state_;
};

template <class Fn>
periodic executor::every(time_span period, label name, Fn&& fn, const periodic_options& options) const {
  return {*this, period, name, std::make_unique<detail::periodic_calling<std::decay_t<Fn>>>(std::forward<Fn>(fn)),
          options};
}

template <class Fn>
periodic executor::every(time_span period, label name, Fn&& fn) const {
  return every(period, name, std::forward<Fn>(fn), periodic_options{});
}

template <class Fn>
periodic executor::every(time_span period, Fn&& fn, std::source_location site) const {
  return every(period, site, std::forward<Fn>(fn));
}

}  // namespace heddle
