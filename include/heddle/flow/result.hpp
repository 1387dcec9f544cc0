#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include <heddle/core/failure.hpp>
#include <heddle/core/shield.hpp>
#include <heddle/core/work.hpp>

namespace heddle {

namespace detail {

class result_base {
 public:
  /// Whether there is a value.
  explicit operator bool() const noexcept { return !error_; }
  [[nodiscard]] bool has_value() const noexcept { return !error_; }
  /// Null if there is a value.
  [[nodiscard]] const std::exception_ptr& error() const noexcept { return error_; }

 protected:
  result_base() noexcept = default;
  explicit result_base(std::exception_ptr error) noexcept : error_{std::move(error)} {}

  void require_value() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
};

}  // namespace detail

/// A value or the exception that took its place. Asking a failed result for its value rethrows that exception.
template <class T = void>
class [[nodiscard("the result may hold an error")]] result : public detail::result_base {
 public:
  result(std::in_place_t /*tag*/, T value) : value_{std::in_place, std::move(value)} {}
  explicit result(std::exception_ptr error) noexcept : result_base{std::move(error)} {}

  T& value() & { return require_value(), *value_; }
  [[nodiscard]] const T& value() const& { return require_value(), *value_; }
  T value() && { return std::move(value()); }

  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  std::optional<T> value_;
};

template <>
class [[nodiscard("the result may hold an error")]] result<void> : public detail::result_base {
 public:
  result() noexcept = default;
  explicit result(std::exception_ptr error) noexcept : result_base{std::move(error)} {}

  void value() const { require_value(); }
  void operator*() const { require_value(); }
};

namespace detail {

/// Work that fails before it waits never meets its task's cancellation, so a retry loop around it would not end.
inline bool ends_retries(outcome_base& failed) noexcept {
  fiber& self = *this_runner->current;
  if (self.is_cancelled()) self.use_grace();
  if (!self.is_overdue()) return false;
  report_error(std::move(failed.error));
  return true;
}

template <class T>
task<result<std::remove_reference_t<T>>> run_for_result(task<T> body) {
  using answer = result<std::remove_reference_t<T>>;
  outcome<T> ended;
  co_await body.run_into(ended);
  if (ended.settle(this_runner->current->is_cancelled()) == ending::cancelled) co_await end_like{ended};
  if (!ended.has_value() && ends_retries(ended)) co_await end_like{};
  if (!ended.has_value()) co_return answer{std::move(ended.error)};
  if constexpr (std::is_void_v<T>) {
    co_return answer{};
  } else {
    co_return answer{std::in_place, ended.take()};
  }
}

template <class T, class Cleanup>
task<T> run_then_clean_up(task<T> body, task<Cleanup> cleanup) {
  outcome<T> ended;
  co_await body.run_into(ended);
  outcome<Cleanup> cleaned;
  {
    const shield_guard guard;
    co_await cleanup.run_into(cleaned);
  }
  if (cleaned.settle(false) == ending::error) {
    if (ended.has_value()) cleaned.raise();
    report_error(std::move(cleaned.error));
  }
  co_return ended.take();
}

}  // namespace detail

/// Runs `work`, and gives its value or its exception as a `result`. Cancellation is not caught.
template <class Work>
auto as_result(Work&& work) {
  return detail::run_for_result(detail::as_task(std::forward<Work>(work))).essential();
}

/// Runs `work` and then, however that ended, `cleanup` under a shield. If `cleanup` fails, its exception is thrown
/// unless `work` has one of its own or was cancelled; then it goes to `on_error`.
template <class Work, class Cleanup>
task<detail::work_result<Work>> finally(Work&& work, Cleanup&& cleanup) {
  return detail::run_then_clean_up(detail::as_task(std::forward<Work>(work)),
                                   detail::as_task(std::forward<Cleanup>(cleanup)))
      .essential();
}

}  // namespace heddle
