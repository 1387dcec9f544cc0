#pragma once

#include <exception>
#include <memory>
#include <string>
#include <utility>

namespace heddle {

/// An exception that nobody could receive.
struct failure {
  std::string executor;
  std::string handler;
  std::exception_ptr error;
};

namespace detail {

/// One callback in one of the process's lists of them.
class subscriber {
 public:
  virtual ~subscriber() = default;
  virtual void notify(const void* event) = 0;
};

template <class Event, class Fn>
class subscriber_calling final : public subscriber {
 public:
  explicit subscriber_calling(Fn fn) : fn_{std::move(fn)} {}
  void notify(const void* event) override { fn_(*static_cast<const Event*>(event)); }

 private:
  Fn fn_;
};

class subscriber_slot;

}  // namespace detail

/// Keeps a callback subscribed. Once it is destroyed or reset, the callback is not running, unless it is the caller,
/// and is never called again.
class [[nodiscard("the callback is unsubscribed when this is destroyed")]] subscription {
 public:
  subscription() noexcept = default;
  explicit subscription(std::shared_ptr<detail::subscriber_slot> slot) noexcept : slot_{std::move(slot)} {}
  subscription(subscription&&) noexcept = default;
  subscription& operator=(subscription other) noexcept {
    slot_.swap(other.slot_);
    return *this;
  }
  ~subscription() { reset(); }

  void reset() noexcept;

 private:
  std::shared_ptr<detail::subscriber_slot> slot_;
};

namespace detail {
subscription subscribe_to_errors(std::unique_ptr<subscriber> callback);
}

/// Calls `fn(const failure&)` for each exception that nobody can receive, on the thread where that became known, one
/// call at a time. While nothing is subscribed, failures go to standard error.
template <class Fn>
subscription on_error(Fn fn) {
  return detail::subscribe_to_errors(std::make_unique<detail::subscriber_calling<failure, Fn>>(std::move(fn)));
}

/// Sends `error` to `on_error`, under the names of the calling executor and handler.
void report_error(std::exception_ptr error) noexcept;

}  // namespace heddle
