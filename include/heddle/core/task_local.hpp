#pragma once

#include <utility>

#include <heddle/core/task_context.hpp>
#include <heddle/core/work.hpp>

namespace heddle {

/// A value that follows a piece of work: into the tasks that it awaits, their arms, the children of their scopes, and
/// through `on` and `blocking`. `spawn` and `post` start with none. Declare it at namespace scope.
template <class T>
class task_local : detail::pinned {
 public:
  constexpr task_local() noexcept = default;

  /// Runs `work` with this bound to `value`, which lives for as long as any task can see it.
  template <class Work>
  task<detail::work_result<Work>> with(T value, Work&& work) const {
    return run_bound(std::move(value), detail::as_task(std::forward<Work>(work))).essential();
  }

  /// The innermost value, which tasks on several threads may be reading. Null if there is none.
  [[nodiscard]] const T* get() const noexcept {
    const detail::task_context* const found = detail::task_context::find(this);
    return found != nullptr ? &static_cast<const binding*>(found)->value : nullptr;
  }

  /// Throws `std::logic_error` if there is no value.
  const T& operator*() const {
    if (const T* value = get()) return *value;
    detail::throw_misuse("this task_local has no value here; run the work under its with(), or test get()");
  }
  const T* operator->() const { return &**this; }

 private:
  struct binding final : detail::task_context {
    explicit binding(T&& bound) : value(std::move(bound)) {}
    T value;
  };

  template <class Result>
  task<Result> run_bound(T value, task<Result> body) const {
    const detail::binding_guard guard{this, new binding{std::move(value)}};
    co_return co_await body;
  }
};

}  // namespace heddle
