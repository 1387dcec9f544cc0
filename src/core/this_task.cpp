#include <heddle/core/this_task.hpp>

#include <algorithm>

#include <heddle/core/arm_group.hpp>

#include "core/task_record.hpp"

namespace heddle {

std::uint64_t this_task::id() {
  detail::fiber* const self = detail::acting_fiber();
  return self != nullptr ? detail::task_record::of(*self).id() : 0;
}

priority this_task::effective_priority() noexcept {
  const detail::task_context* const context = detail::task_context::current();
  return context != nullptr ? std::min(current_priority(), context->task->lent_level()) : current_priority();
}

bool this_task::holds_up(const void* other) noexcept {
  const detail::fiber* self = detail::acting_fiber();
  while (self != nullptr && self != other) {
    self = self->group != nullptr && self->group->arms().size() == 1 ? &self->group->parent() : nullptr;
  }
  return self != nullptr;
}

task_ref::task_ref(const task_ref& other) noexcept : record_{other.record_} {
  if (record_ != nullptr) record_->retain();
}

task_ref::~task_ref() { detail::task_context::drop(record_); }

task_ref task_ref::current() noexcept {
  task_ref made;
  if (detail::fiber* const self = detail::acting_fiber()) {
    made.record_ = &detail::task_record::of(*self);
    made.record_->retain();
    made.record_->allow_loans();
  }
  return made;
}

std::uint64_t task_ref::id() const noexcept { return record_ != nullptr ? record_->id() : 0; }

void priority_loan::lend(const task_ref& borrower, priority level) noexcept {
  detail::task_record* const record = level != priority::low ? borrower.record_ : nullptr;
  if (record == borrower_.record_ && (record == nullptr || level == level_)) return;
  if (record != nullptr) record->change_loans(level, 1);
  if (borrower_.record_ != nullptr) borrower_.record_->change_loans(level_, -1);
  borrower_ = record != nullptr ? borrower : task_ref{};
  level_ = level;
}

}  // namespace heddle
