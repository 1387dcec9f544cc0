#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include <heddle/core/spawn.hpp>
#include <heddle/core/wait_queue.hpp>

namespace heddle {

/// What a call does when its executor already has `max_queued` items waiting.
enum class when_full : std::uint8_t {
  wait,
  fail,  ///< Throws `queue_full`.
};

struct on_options {
  label name{};                                ///< Default: the call site.
  std::optional<heddle::priority> priority{};  ///< Default: the caller's.
  heddle::when_full when_full = when_full::wait;
  /// On cancellation, return at once and leave the work running. It must then borrow nothing from the caller.
  bool abandon_on_cancel = false;
  const void* near = nullptr;  ///< As in `spawn_options`.
  std::optional<unsigned> node{};
};

namespace detail {

/// A place under an executor's queue limit, given back on destruction unless it was used.
class queue_ticket final : public waiter {
 public:
  queue_ticket(executor_core& target, when_full policy) noexcept : target_{target}, policy_{policy} {}
  queue_ticket(const queue_ticket&) = delete;
  ~queue_ticket();

  /// Whether there is a limit, so that the ticket must be awaited.
  [[nodiscard]] bool is_needed() const noexcept;
  bool start();
  void grant() noexcept { is_held_ = true; }

  /// The terms on which to submit the job that the ticket is for.
  admission use() noexcept {
    return std::exchange(is_held_, false) ? admission::with_ticket : admission::unless_stopping;
  }
  [[nodiscard]] executor_core& target() const noexcept { return target_; }

 private:
  executor_core& target_;
  when_full policy_;
  bool is_held_ = false;
};

/// A root that one task awaits from the start, and so its own observer.
///
/// Waking a parent on another core takes the parent's cache lines, one after another, and the parent must then take
/// them back. So a parent on a loop is sent the child instead, as a job that wakes it there.
class child_root : public root, root_observer {
 public:
  /// Before `submit_to`, on the parent's thread. The parent is woken once, unless `forget_parent` succeeds.
  void report_to(fiber& parent, const executor_core& target) noexcept;
  [[nodiscard]] bool forget_parent() noexcept { return join.unobserve(*this); }

  /// Its payload is the child, as a `fiber*`.
  static std::size_t return_job(void* payload) noexcept;

 private:
  void root_ended(root& ended) noexcept final;
  [[nodiscard]] const fiber* parent_task() const noexcept final { return parent_; }

  fiber* parent_ = nullptr;
  fiber_origin returns_to_;  ///< The parent's. Without a home, the parent is woken directly.
};

/// Submits a root as the awaiting task's child, and waits for it. Cancellation is passed on.
class child_run final : public operation {
 public:
  child_run(child_root& child, queue_ticket& ticket, const on_options& options) noexcept
      : root_{child}, ticket_{ticket}, options_{options} {}

  bool start();
  bool withdraw() noexcept override;
  /// Throws `cancelled` if that is how the child ended, and this task asked for it.
  void result();
  void inspect(wait_inspector& dump) const noexcept override;

 private:
  child_root& root_;
  queue_ticket& ticket_;
  const on_options& options_;
};

/// An `executor` that moves, and so enters a frame without being counted twice.
struct drop_core {
  void operator()(executor_core* held) const noexcept;
};
using held_core = std::unique_ptr<executor_core, drop_core>;
held_core hold(const executor& where) noexcept;

template <class T>
task<T> run_root_on(held_core where, root_pointer<T, child_root> child, on_options options) {
  queue_ticket ticket{*where, options.when_full};
  if (ticket.is_needed()) co_await ticket;
  co_await child_run{*child, ticket, options};
  co_return child->take();
}

}  // namespace detail

/// Runs `work` on `where`, and resumes the caller on its own executor with the result. Cancellation reaches the work:
/// if it has not started it never does, and otherwise it is waited for. Throws `executor_stopped` if refused.
template <class Work>
task<detail::work_result<Work>> on(const executor& where, Work&& work, const on_options& options = {},
                                   std::source_location site = std::source_location::current()) {
  return detail::run_root_on(
      detail::hold(where),
      detail::make_root<detail::child_root>(std::forward<Work>(work), options.name.value_or(site), priority::normal),
      options);
}

template <class Work, class Argument, class... More>
  requires(!std::is_convertible_v<Argument, on_options>)
auto on(const executor& /*where*/, Work&& /*work*/, Argument&& /*argument*/, More&&... /*more*/) {
  static_assert(!detail::name_like<Work>, "heddle: the name is an option; write on(executor, work, {.name = name})");
  static_assert(detail::name_like<Work>,
                "heddle: on passes on no arguments; write on(executor, [=] { return function(arguments); })");
}

}  // namespace heddle
