#pragma once

#include <concepts>
#include <coroutine>
#include <optional>
#include <source_location>
#include <utility>

#include <heddle/core/optional_from.hpp>
#include <heddle/core/task.hpp>

namespace heddle {

/// A coroutine that may both `co_await` and `co_yield`. It runs only inside `next`, as part of the task that awaits
/// that, so it has that task's executor, priority, task-locals and cancellation. Dropping it destroys its variables.
template <class T>
class [[nodiscard("a generator does nothing until next() is awaited")]] generator {
  using step_outcome = detail::outcome<std::optional<T>>;

 public:
  using value_type = T;

  struct promise_type : detail::promise_base {
    generator get_return_object() noexcept { return generator{*this}; }
    void return_void() noexcept { step().set(); }
    void unhandled_exception() noexcept { step().fail(); }

    template <std::convertible_to<T> Value = T>
    std::suspend_always yield_value(Value&& value, std::source_location where = std::source_location::current()) {
      step().set(std::in_place, std::forward<Value>(value));
      site = where;
      detail::this_runner->next = result->caller;
      return {};
    }

    step_outcome& step() noexcept { return *static_cast<step_outcome*>(result); }
  };

  class [[nodiscard("the generator does not run until this is awaited")]] next_operation {
   public:
    using heddle_awaitable = void;

    class run {
     public:
      explicit run(generator& source) noexcept : source_{source} {}

      bool call(detail::promise_base& caller) {
        detail::throw_if_cancelled();
        if (source_.is_unfinished_) {
          detail::throw_misuse("this generator is running for another task, or was ended by an error or cancellation");
        }
        frame_ = std::exchange(source_.frame_, nullptr);
        if (frame_ == nullptr) {
          step_.set();
          detail::this_runner->next = &caller;
          return false;
        }
        source_.is_unfinished_ = true;
        frame_->result = &step_;
        return detail::task_run{frame_}.call(caller);
      }

      // A frame that did not yield has destroyed itself.
      std::optional<T> await_resume() {
        std::optional<T>& yielded = step_.value();
        source_.is_unfinished_ = false;
        if (yielded) source_.frame_ = frame_;
        return detail::optional_from<T>(yielded ? std::addressof(*yielded) : nullptr);
      }

     private:
      generator& source_;
      detail::promise_base* frame_ = nullptr;
      step_outcome step_;
    };

    explicit next_operation(generator& source) noexcept : source_{source} {}
    run awaiter() noexcept { return run{source_}; }

   private:
    generator& source_;
  };

  generator() noexcept = default;
  generator(generator&& other) noexcept
      : frame_{std::exchange(other.frame_, nullptr)}, is_unfinished_{other.is_unfinished_} {}
  generator& operator=(generator other) noexcept {
    std::swap(frame_, other.frame_);
    is_unfinished_ = other.is_unfinished_;
    return *this;
  }
  ~generator() {
    if (frame_ != nullptr) frame_->handle().destroy();
  }

  /// Runs to the next `co_yield` and gives its value, or nothing once the body has returned. An exception that leaves
  /// the body, `cancelled` included, comes out here; asking again after that throws `std::logic_error`.
  next_operation next() noexcept { return next_operation{*this}; }

 private:
  explicit generator(detail::promise_base& frame) noexcept : frame_{&frame} {}

  detail::promise_base* frame_ = nullptr;
  bool is_unfinished_ = false;  ///< A step began and gave no result.
};

}  // namespace heddle
