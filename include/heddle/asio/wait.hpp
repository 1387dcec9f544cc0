#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <tuple>
#include <utility>

#include <heddle/asio/errors.hpp>
#include <heddle/asio/pool_strand.hpp>
#include <heddle/core/operation.hpp>

namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {

/// A task's wait for one Asio operation.
///
/// 1. The start, each step of a composed operation and the cancellation all run on `serial_`: the task's loop, or a
///    strand of its pool. Asio's objects and signals need that.
/// 2. The start, the handler and a cancellation on its way each have a `hold`. The last to go wakes the task, so a
///    handler that is destroyed uncalled ends the wait too.
class asio_wait : public operation, pinned {
 public:
  class hold {
   public:
    explicit hold(asio_wait& held) noexcept : wait_{&held} {}
    hold(hold&& other) noexcept : wait_{std::exchange(other.wait_, nullptr)} {}
    hold& operator=(hold&& other) noexcept {
      std::swap(wait_, other.wait_);
      return *this;
    }
    ~hold() {
      if (wait_ != nullptr && wait_->release()) wait_->complete();
    }

    asio_wait* operator->() const noexcept { return wait_; }

   private:
    asio_wait* wait_;
  };

  /// Completion handlers keep their own copies of these two: Asio may ask one that it has moved from.
  [[nodiscard]] const net::any_io_executor& serial() const noexcept { return serial_; }
  [[nodiscard]] net::cancellation_slot slot() noexcept { return signal_.slot(); }

  bool withdraw() noexcept final {
    is_withdrawn_ = true;
    for (int holds = holds_.load(); holds != 0;) {
      if (!holds_.compare_exchange_weak(holds, holds + 1)) continue;
      net::dispatch(serial_, [held = hold{*this}] {
        if (!held->has_answer_) held->signal_.emit(any_way);
      });
      break;
    }
    return false;
  }

  void inspect(wait_inspector& dump) const noexcept final { dump.named("asio"); }

 protected:
  asio_wait() : serial_{serial_executor()} {}
  ~asio_wait() = default;

  /// Calls `initiate`, which takes over the handler's hold. True if the wait is over already.
  bool start_with(void (*initiate)(asio_wait&)) {
    // This runs inline: the task is on the executor, and nobody else knows the strand.
    net::dispatch(serial_, [this, initiate] {
      try {
        initiate(*this);
      } catch (...) {
        start_error_ = std::current_exception();
      }
    });
    return release();
  }

  void require_answer() const {
    if (start_error_) std::rethrow_exception(start_error_);
    if (!has_answer_) throw_abandoned();
  }

  void check(const asio_error_code& error, std::size_t bytes_transferred) const {
    if (!error) return;
    if (is_own_abort(error)) throw_aborted(bytes_transferred);
    throw asio_system_error{error};
  }

  void check(const std::exception_ptr& error, std::size_t /*bytes_transferred*/) const {
    if (!error) return;
    if (is_own_abort(error)) throw_aborted(0);
    std::rethrow_exception(error);
  }

  bool has_answer_ = false;

 private:
  static constexpr net::cancellation_type any_way =
      net::cancellation_type::terminal | net::cancellation_type::partial | net::cancellation_type::total;

  static net::any_io_executor serial_executor() {
    asio_host& host = asio_host::of(*this_runner->current->home, this_asio);
    const asio_executor_type own{host, label{}};
    if (host.is_loop()) return own;
    return pool_strand{own};
  }

  [[nodiscard]] bool release() noexcept { return holds_.fetch_sub(1, std::memory_order_acq_rel) == 1; }
  [[nodiscard]] bool is_own_abort(const asio_error_code& error) const noexcept {
    return is_withdrawn_ && error == net::error::operation_aborted;
  }

  [[nodiscard]] bool is_own_abort(const std::exception_ptr& error) const noexcept {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const asio_system_error& thrown) {
      return is_own_abort(thrown.code());
    } catch (const net::multiple_exceptions& both) {  // From `a || b` or `a && b`.
      return is_own_abort(both.first_exception());
    } catch (...) {
    }
    return false;
  }

  net::any_io_executor serial_;
  net::cancellation_signal signal_;
  std::exception_ptr start_error_;
  std::atomic<int> holds_{2};
  bool is_withdrawn_ = false;
};

template <class... Values>
inline constexpr bool begins_with_error = false;
template <class First, class... Rest>
inline constexpr bool begins_with_error<First, Rest...> =
    std::same_as<First, asio_error_code> || std::same_as<First, std::exception_ptr>;

/// Nothing, the one value, or a tuple.
template <class... Values>
auto simplest_of(Values&&... values) {
  if constexpr (sizeof...(Values) == 1) {
    return (std::forward<Values>(values), ...);
  } else if constexpr (sizeof...(Values) > 1) {
    return std::tuple<Values...>{std::forward<Values>(values)...};
  }
}

/// The wait for an operation that completes with `Values`.
template <class... Values>
class asio_wait_for : public asio_wait {
 public:
  class handler {
   public:
    using executor_type = net::any_io_executor;
    using cancellation_slot_type = net::cancellation_slot;

    explicit handler(asio_wait_for& wait) noexcept : held_{wait}, executor_{wait.serial()}, slot_{wait.slot()} {}

    [[nodiscard]] executor_type get_executor() const noexcept { return executor_; }
    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept { return slot_; }

    void operator()(Values... values) {
      const hold last{std::move(held_)};
      auto& wait = static_cast<asio_wait_for&>(*last.operator->());
      wait.values_.emplace(std::move(values)...);
      wait.has_answer_ = true;
    }

   private:
    hold held_;
    executor_type executor_;
    cancellation_slot_type slot_;
  };

  auto result() {
    require_answer();
    if constexpr (begins_with_error<Values...>) {
      const auto unless_failed = [this](auto& error, auto&... rest) {
        this->check(error, bytes_among(rest...));
        return simplest_of(std::move(rest)...);
      };
      return std::apply(unless_failed, *values_);
    } else {
      return std::apply([](auto&... all) { return simplest_of(std::move(all)...); }, *values_);
    }
  }

 protected:
  asio_wait_for() = default;
  ~asio_wait_for() = default;

 private:
  template <class... Rest>
  static std::size_t bytes_among([[maybe_unused]] const Rest&... rest) noexcept {
    if constexpr (std::same_as<std::tuple<Rest...>, std::tuple<std::size_t>>) return (rest, ...);
    return 0;
  }

  std::optional<std::tuple<Values...>> values_;
};

}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR
