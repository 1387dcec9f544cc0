#pragma once

#include <optional>
#include <source_location>
#include <string_view>
#include <type_traits>
#include <utility>

#include <heddle/core/executor.hpp>
#include <heddle/core/root.hpp>

namespace heddle {

namespace detail {

/// Waits for a root to end. Cancelling the wait leaves the root running.
class root_wait : public operation, protected root_observer {
 public:
  explicit root_wait(root& awaited) noexcept : root_{awaited} {}

  bool start();
  bool withdraw() noexcept override { return root_.join.unobserve(*this); }
  void inspect(wait_inspector& dump) const noexcept final { dump.awaits_task(root_); }

 protected:
  void root_ended(root& /*ended*/) noexcept final { complete(); }
  [[nodiscard]] const fiber* parent_task() const noexcept final { return &waiting_fiber(); }

  root& root_;
};

template <class T>
struct result_wait final : root_wait {
  explicit result_wait(root_giving<T>& awaited) noexcept : root_wait{awaited} {}
  T result() { return static_cast<root_giving<T>&>(root_).take(); }
};

/// Awaits an operation that it owns.
template <class Operation>
struct owning_awaiter : pinned, operation_awaiter<Operation> {
  explicit owning_awaiter(Operation awaited) noexcept : operation_awaiter<Operation>{held}, held{std::move(awaited)} {}
  Operation held;
};

/// For telling a name, given where `post` takes it, from work.
template <class T>
concept name_like = std::is_convertible_v<T, std::string_view> || std::is_same_v<std::remove_cvref_t<T>, label>;

/// Throws `std::logic_error`, naming `call`, on a thread that must not block, or not for work on `target`.
void require_plain_thread(const char* call, const executor_core* target);

}  // namespace detail

/// The result of a spawned task, to be taken once. Dropping the handle lets the task run on, and an exception that was
/// never taken goes to `on_error`. It may outlive the task's executor.
///
/// `co_await` and `get` give the value, or throw the task's exception, `task_cancelled`, or `executor_stopped` if it
/// was refused. Cancelling a task that awaits the handle ends only that wait.
template <class T = void>
class join_handle {
 public:
  using heddle_awaitable = void;

  join_handle() noexcept = default;
  explicit join_handle(detail::root_pointer<T> root) noexcept : root_{std::move(root)} {}

  /// Blocks until the task has ended. Throws `std::logic_error` on a loop or pool thread.
  T get() {
    detail::require_plain_thread("join_handle::get", is_done() ? nullptr : root_->home);
    target().block_until_ended();
    return root_->take();
  }

  /// Asks the task to end. One that has not started never does. Any thread.
  void cancel() const noexcept {
    if (root_) root_->request_cancel();
  }

  [[nodiscard]] bool is_done() const { return target().join.has_ended(); }

  /// False for a handle that is default-constructed or moved from.
  explicit operator bool() const noexcept { return root_ != nullptr; }

  auto awaiter() { return detail::owning_awaiter{detail::result_wait<T>{target()}}; }

 private:
  [[nodiscard]] detail::root_giving<T>& target() const {
    if (!root_) detail::throw_misuse("this join_handle is empty: it was moved from, or did not come from spawn");
    return *root_;
  }

  detail::root_pointer<T> root_;
};

struct spawn_options {
  label name{};                                ///< Default: the call site.
  std::optional<heddle::priority> priority{};  ///< Default: that of the calling task, if any, else normal.
  /// On a pool with pinned workers: run on the NUMA node that holds this address, unless all workers there are busy.
  const void* near = nullptr;
  std::optional<unsigned> node{};  ///< The same for a node by number. Throws `std::invalid_argument` if unknown.
};

/// Starts `work` on `where`, apart from the caller: cancelling the caller does not reach it. Any thread.
template <class Work>
[[gnu::always_inline]] inline join_handle<detail::work_result<Work>> spawn(
    const executor& where, Work&& work, const spawn_options& options = {},
    std::source_location site = std::source_location::current()) {
  auto root = detail::make_root(std::forward<Work>(work), options.name.value_or(site),
                                options.priority ? *options.priority : current_priority());
  root->place(where.core(), options.near, options.node);
  root->submit_to(where.core(), detail::admission::unless_stopping);
  return join_handle{std::move(root)};
}

template <class Work, class Argument, class... More>
  requires(!std::is_convertible_v<Argument, spawn_options>)
void spawn(const executor& /*where*/, Work&& /*work*/, Argument&& /*argument*/, More&&... /*more*/) {
  static_assert(!detail::name_like<Work>, "heddle: the name is an option; write spawn(executor, work, {.name = name})");
  static_assert(detail::name_like<Work>,
                "heddle: spawn passes on no arguments; write spawn(executor, coroutine(arguments)), or use a lambda");
}

/// Runs `work` on `where` and blocks until it ends. Throws `std::logic_error` on a loop or pool thread.
template <class Work>
detail::work_result<Work> block_on(const executor& where, Work&& work, const spawn_options& options = {},
                                   std::source_location site = std::source_location::current()) {
  detail::require_plain_thread("block_on", &where.core());
  return spawn(where, std::forward<Work>(work), options, site).get();
}

}  // namespace heddle
