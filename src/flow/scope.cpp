#include <heddle/flow/scope.hpp>

#include <tuple>

#include <heddle/core/task_context.hpp>

// The scope's lock guards its list of children. The body is the first child, and only a child adds others, so the list
// is empty exactly once: the child that empties it completes the join, and no child touches the scope after leaving.
namespace heddle {

class scope::child final : public detail::root_observer, public detail::list_link, public detail::block_allocated {
 public:
  child(scope& parent, detail::root& task, bool is_body) noexcept : parent{parent}, task{task}, is_body{is_body} {}

  void root_ended(detail::root& /*ended*/) noexcept override { parent.child_ended(*this); }
  [[nodiscard]] const detail::fiber* parent_task() const noexcept override { return parent.parent_.task; }

  scope& parent;
  detail::root& task;
  bool is_body;  ///< `with_scope` owns the body's root, for its result. The scope owns the others.
  bool has_ended = false;
};

scope::scope(const detail::fiber& parent) noexcept
    : parent_{&parent, parent.home, parent.name, parent.level, parent.in_cleanup, parent.domain} {}

scope::~scope() {
  while (!kept_.empty()) kept_.pop_back();
}

void scope::adopt(detail::executor_core& where, std::unique_ptr<detail::root, detail::abandon_root> task,
                  std::optional<priority> level) {
  start(where, *task, level, false);
  std::ignore = task.release();  // `leave` abandons it.
}

void scope::start(detail::executor_core& where, detail::root& task, std::optional<priority> level, bool is_body) {
  const bool is_at_home = &where == parent_.home;
  task.name = task.name.value_or(parent_.name);
  task.level = level.value_or(parent_.level);
  task.always_starts = true;
  task.has_parent = true;
  if (detail::task_context::current() != nullptr) detail::inherit_context(task);
  if (is_at_home) {
    task.follow(parent_.in_cleanup);
    task.domain = parent_.domain;
  }

  auto* const entry = new child{*this, task, is_body};
  static_cast<void>(task.join.observe(*entry));
  const bool is_cancelled = [&] {
    const spin_lock::guard guard{lock_};
    children_.push_back(*entry);
    return is_cancelled_;
  }();
  if (is_cancelled) task.request_cancel();
  try {
    task.submit_to(where, is_at_home ? detail::admission::unless_ended : detail::admission::unless_stopping);
  } catch (...) {
    const spin_lock::guard guard{lock_};
    entry->unlink();
    delete entry;
    throw;
  }
}

void scope::child_ended(child& ended) noexcept {
  detail::root& task = ended.task;
  detail::outcome_base& result = task.result();
  if (result.state == detail::ending::value) {
    leave(ended);
    return;
  }
  {
    const spin_lock::guard guard{lock_};
    if (result.state == detail::ending::error && !failure_) {
      failure_ = std::move(result.error);
      task.is_result_taken = true;  // A later failure stays untaken, and so is reported.
    } else if (result.state == detail::ending::cancelled && !is_cancelled_) {
      failure_ = std::make_exception_ptr(task_cancelled{});  // Another executor's stop did it.
    }
    was_cut_short_ = true;
  }
  cancel();
  leave(ended);
}

void scope::leave(child& ended) noexcept {
  // The root goes first, so that its result is destroyed before anything that it borrows.
  const std::unique_ptr<child> entry{&ended};
  {
    const spin_lock::guard guard{lock_};
    ended.has_ended = true;
  }
  if (!ended.is_body) ended.task.abandon();
  const bool was_last = [&] {
    const spin_lock::guard guard{lock_};
    ended.unlink();
    return children_.empty();
  }();
  if (was_last) join_->complete();
}

void scope::cancel() noexcept {
  detail::listed_cancellation cancellation;
  const spin_lock::guard guard{lock_};
  if (std::exchange(is_cancelled_, true)) return;
  children_.for_each([&](child& each) {
    if (!each.has_ended) cancellation.cancel(each.task);
  });
}

void scope::hold(std::shared_ptr<void> object) {
  const spin_lock::guard guard{lock_};
  kept_.push_back(std::move(object));
}

bool scope::join_operation::start() {
  scope_.join_ = this;
  scope_.start(*scope_.parent_.home, body_, std::nullopt, true);
  return false;
}

bool scope::join_operation::withdraw() noexcept {
  scope_.cancel();
  return false;
}

void scope::join_operation::inspect(detail::wait_inspector& dump) const noexcept {
  if (!dump.wants_tasks()) return;
  const spin_lock::guard guard{scope_.lock_};
  scope_.children_.for_each([&](const child& each) {
    if (!each.has_ended) dump.awaits_task(each.task);
  });
}

void scope::join_operation::result() {
  if (scope_.failure_) std::rethrow_exception(std::exchange(scope_.failure_, nullptr));
  if (scope_.was_cut_short_ && waiting_fiber().is_cancelled()) detail::throw_cancelled();
}

}  // namespace heddle
