#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <type_traits>
#include <utility>

#include <heddle/core/errors.hpp>
#include <heddle/core/promise.hpp>
#include <heddle/core/wait_inspector.hpp>

namespace heddle {

namespace detail {
template <class Operation>
class operation_attempt;
}

/// The base of everything that a task waits for. A derived class is movable until awaited, and has:
///
/// - `bool start()`: true if the operation is already done. If false, exactly one `complete` or `complete_cancelled`
///   must follow, unless it is withdrawn. Not called in a task that is cancelled. May throw.
/// - `withdraw`, below.
/// - `T result()`: what `co_await` gives. May throw.
///
/// All three run on the task's executor, never two at once.
class operation {
 public:
  /// The wait was cancelled or has timed out. Return true if the operation is undone and will never complete: the task
  /// then gets `cancelled` or `timed_out`. Return false if it has completed or will. Called at most once, and never
  /// before `start` has returned.
  virtual bool withdraw() noexcept = 0;

  /// For task dumps. Any thread, after `start` returned false and while the task is kept from resuming.
  virtual void inspect(detail::wait_inspector& /*dump*/) const noexcept {}

  /// Queues the task. Any thread, even before `start` has returned. The operation may be gone when this returns.
  void complete() noexcept { waiter_->wake(); }

  /// Like `complete`, but the task gets `cancelled`. Only after a `withdraw` that returned false.
  void complete_cancelled() noexcept {
    waiter_->interrupted = true;
    complete();
  }

 protected:
  operation() = default;
  operation(const operation&) = default;
  operation& operator=(const operation&) = default;
  ~operation() = default;

  [[nodiscard]] detail::fiber& waiting_fiber() const noexcept { return *waiter_; }
  void bind(detail::fiber& waiter) noexcept { waiter_ = &waiter; }

 private:
  template <class>
  friend class detail::operation_attempt;

  detail::fiber* waiter_ = nullptr;
};

/// Whether the calling task has been cancelled and is not shielded. False outside a task.
[[nodiscard]] bool is_cancelled() noexcept;

/// The calling task's priority; normal outside a task.
[[nodiscard]] inline priority current_priority() noexcept {
  const detail::fiber* const self = detail::acting_fiber();
  return self != nullptr ? self->level : priority::normal;
}

namespace detail {

inline void throw_if_cancelled(const fiber& task = *this_runner->current) {
  if (task.is_cancelled()) [[unlikely]] {
    throw_cancelled();
  }
}

/// Runs an operation to its end. `await_resume` tells whether it happened, and does not throw on cancellation.
/// An operation that ends at once, in whichever way, still counts against the task's time slice.
template <class Operation>
class operation_attempt {
 public:
  using heddle_awaitable = void;

  explicit operation_attempt(Operation& awaited) noexcept : awaited_{awaited} {}
  operation_attempt awaiter() noexcept { return *this; }

  bool await_ready() noexcept {
    runner& here = *this_runner;
    fiber& self = *here.current;
    static_cast<operation&>(awaited_).waiter_ = &self;
    self.interrupted = self.is_cancelled();
    if (!self.interrupted && !start()) {
      here.pending = step::wait;
      return false;
    }
    return here.spend();
  }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> frame) noexcept {
    runner& here = *this_runner;
    if (here.pending == step::wait) {
      here.wait(frame.promise(), &awaited_);
    } else {
      here.next = &frame.promise();
    }
  }

  bool await_resume() {
    if constexpr (start_may_throw) {
      if (start_error_) std::rethrow_exception(std::move(start_error_));
    }
    return !static_cast<operation&>(awaited_).waiter_->interrupted;
  }

 protected:
  Operation& awaited_;

 private:
  static constexpr bool start_may_throw = !noexcept(std::declval<Operation&>().start());
  struct no_error {};

  bool start() noexcept {
    if constexpr (start_may_throw) {
      try {
        return awaited_.start();
      } catch (...) {
        start_error_ = std::current_exception();
        return true;
      }
    } else {
      return awaited_.start();
    }
  }

  [[no_unique_address]] std::conditional_t<start_may_throw, std::exception_ptr, no_error> start_error_;
};

template <class Operation>
struct operation_awaiter : operation_attempt<Operation> {
  using operation_attempt<Operation>::operation_attempt;

  decltype(auto) await_resume() {
    if (!operation_attempt<Operation>::await_resume()) [[unlikely]] {
      throw_cancelled();
    }
    return this->awaited_.result();
  }
};

template <class Awaited>
concept is_operation = std::derived_from<Awaited, operation>;

/// An awaitable that usually ends at once, and only otherwise makes a `deferred_operation` from itself.
template <class Awaited>
concept defers_operation = !is_operation<Awaited> && is_operation<typename Awaited::deferred_operation>;

/// Whether awaiting it waits for one operation at most.
template <class Awaited>
concept waits_once = is_operation<Awaited> || defers_operation<Awaited>;

template <waits_once Awaited>
decltype(auto) operation_of(Awaited& awaited) noexcept {
  if constexpr (is_operation<Awaited>) {
    return awaited;
  } else {
    return typename Awaited::deferred_operation{awaited};
  }
}

template <is_operation Operation>
struct awaiter_for<Operation> {
  static auto get(Operation& awaited) noexcept { return operation_awaiter<Operation>{awaited}; }
  static auto get(Operation&& awaited) noexcept { return operation_awaiter<Operation>{awaited}; }
};

}  // namespace detail
}  // namespace heddle
