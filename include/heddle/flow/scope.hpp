#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <heddle/core/executor.hpp>
#include <heddle/core/root.hpp>
#include <heddle/core/spin_lock.hpp>

namespace heddle {

struct child_options {
  label name{};                                ///< Default: the name of the task that opened the scope.
  std::optional<heddle::priority> priority{};  ///< Default: that task's.
};

/// A set of child tasks that all end before `with_scope` does. Its body and its children may call it, from any thread.
class scope final : detail::pinned {
 public:
  /// Starts `work` as a child, on the executor of the task that opened the scope. In a scope that is cancelled it still
  /// starts, cancelled. Its result is dropped.
  template <class Work>
  void spawn(Work&& work, const child_options& options = {}) {
    adopt(*parent_.home, detail::make_root(std::forward<Work>(work), options.name, {}), options.priority);
  }

  /// The same on another executor. If that refuses, the child fails with `executor_stopped`.
  template <class Work>
  void spawn(const executor& where, Work&& work, const child_options& options = {}) {
    adopt(where.core(), detail::make_root(std::forward<Work>(work), options.name, {}), options.priority);
  }

  /// Makes an object that children may borrow. It is destroyed after the last child has ended.
  template <class T, class... Args>
  T& keep(Args&&... args) {
    auto made = std::make_shared<T>(std::forward<Args>(args)...);
    T& kept = *made;
    hold(std::move(made));
    return kept;
  }

  /// Cancels the body and every child, now and to come. That alone makes `with_scope` throw nothing, unless the body
  /// was to give a value and did not: then it throws `task_cancelled`.
  void cancel() noexcept;

  // The rest is for `with_scope`.

  explicit scope(const detail::fiber& parent) noexcept;
  ~scope();

  class join_operation final : public operation {
   public:
    join_operation(scope& joined, detail::root& body) noexcept : scope_{joined}, body_{body} {}
    bool start();
    bool withdraw() noexcept override;
    void inspect(detail::wait_inspector& dump) const noexcept override;
    /// Throws the first failure, or the cancellation that cut a child short.
    void result();

   private:
    scope& scope_;
    detail::root& body_;
  };

 private:
  class child;

  void adopt(detail::executor_core& where, std::unique_ptr<detail::root, detail::abandon_root> task,
             std::optional<priority> level);
  void start(detail::executor_core& where, detail::root& task, std::optional<priority> level, bool is_body);
  void child_ended(child& ended) noexcept;
  void leave(child& ended) noexcept;
  void hold(std::shared_ptr<void> object);

  // What children inherit. A copy, since only its holder may read the parent fiber.
  struct {
    const detail::fiber* task;
    detail::executor_core* home;
    label name;
    priority level;
    bool in_cleanup;
    std::uint8_t domain;
  } parent_;
  operation* join_ = nullptr;

  spin_lock lock_;
  detail::intrusive_list<child> children_;
  std::vector<std::shared_ptr<void>> kept_;
  std::exception_ptr failure_;
  bool is_cancelled_ = false;
  bool was_cut_short_ = false;
};

namespace detail {

template <class Body>
using scope_result = typename settled<std::invoke_result_t<Body&, scope&>>::type;

template <class Body>
task<scope_result<Body>> run_scope(Body body) {
  const fiber& self = *this_runner->current;
  scope children{self};
  const auto root = make_root([&] { return body(children); }, self.name, self.level);
  co_await scope::join_operation{children, *root};
  if constexpr (!std::is_void_v<scope_result<Body>>) co_return root->take();
}

}  // namespace detail

/// Runs `body(scope&)`, and ends when it and every child that it spawned have ended, giving the body's result.
/// A failure in any cancels the rest and is rethrown; a later one goes to `on_error`. Cancellation reaches all.
/// The body's local variables die before its children do: let them borrow only from outside, or from `scope::keep`.
template <class Body>
auto with_scope(Body&& body) {
  static_assert(std::invocable<std::decay_t<Body>&, scope&>,
                "heddle: with_scope takes a callable with a scope& parameter");
  return detail::run_scope<std::decay_t<Body>>(std::forward<Body>(body));
}

}  // namespace heddle
