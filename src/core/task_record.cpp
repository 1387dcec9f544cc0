#include "core/task_record.hpp"

#include <algorithm>

#include "core/simulation.hpp"
#include "core/worker.hpp"

namespace heddle::detail {
namespace {

constinit std::atomic<std::uint64_t> last_task_id{0};

task_context* innermost_binding(task_context* context) noexcept {
  return context == nullptr || context->key != nullptr ? context : context->outer;
}

}  // namespace

void task_context::drop(task_context* held) noexcept {
  while (held != nullptr && held->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    delete std::exchange(held, held->outer);
  }
}

const task_context* task_context::find(const void* key) noexcept {
  const task_context* context = current();
  while (context != nullptr && context->key != key) context = context->outer;
  return context;
}

binding_guard::binding_guard(const void* key, task_context* binding) {
  binding->task = &task_record::of(self_);
  previous_ = self_.context.load(std::memory_order_relaxed);
  binding->key = key;
  binding->outer = innermost_binding(previous_);
  // Leaving out what it hides keeps the chain short when each child binds anew and starts the next.
  if (binding->outer != nullptr && binding->outer->key == key) binding->outer = binding->outer->outer;
  if (binding->outer != nullptr) binding->outer->retain();
  self_.context.store(binding, std::memory_order_release);
}

binding_guard::~binding_guard() { task_context::drop(self_.context.exchange(previous_, std::memory_order_acq_rel)); }

void inherit_context(fiber& child) {
  task_context* const binding = innermost_binding(task_context::current());
  if (binding == nullptr) return;
  auto* const record = new task_record;
  binding->retain();
  record->outer = binding;
  child.context.store(record, std::memory_order_relaxed);
}

void release_context(fiber& ended) noexcept {
  task_context* const record = ended.context.load(std::memory_order_relaxed);
  task_context::drop(std::exchange(record->outer, nullptr));
  task_context::drop(record);
}

void resume_in_context(fiber& held, std::int64_t due) noexcept {
  held.context.load(std::memory_order_acquire)->task->resume(held, due);
}

task_record& task_record::of(fiber& running) noexcept {
  fiber* above = &running;
  task_context* found = above->context.load(std::memory_order_acquire);
  while (found == nullptr && above->group != nullptr) {
    above = &above->group->parent();
    found = above->context.load(std::memory_order_acquire);
  }
  if (found == nullptr) {
    task_record* const made = insist([] { return new task_record; });
    if (above->context.compare_exchange_strong(found, made, std::memory_order_acq_rel)) {
      found = made;
    } else {  // Another arm was first.
      delete made;
    }
  }
  for (fiber* below = &running; below != above; below = &below->group->parent()) {
    below->context.store(found, std::memory_order_release);
  }
  return *found->task;
}

std::uint64_t task_record::id() noexcept {
  std::uint64_t known = id_.load(std::memory_order_relaxed);
  if (known != 0) return known;
  const std::uint64_t fresh =
      (is_simulated() ? this_simulation->last_task_id : last_task_id).fetch_add(1, std::memory_order_relaxed) + 1;
  return id_.compare_exchange_strong(known, fresh, std::memory_order_relaxed) ? fresh : known;
}

void task_record::change_loans(priority level, int change) noexcept {
  {
    const spin_lock::guard guard{lock_};
    loans_[index_of(level)] += change;
    const auto is_lent = [this](priority asked) { return loans_[index_of(asked)] != 0; };
    const priority below_high = is_lent(priority::normal) ? priority::normal : priority::low;
    lent_level_.store(is_lent(priority::high) ? priority::high : below_high, std::memory_order_relaxed);
  }
  while (fiber* outranked = change > 0 ? take_outranked() : nullptr) resume(*outranked, 0);
}

fiber* task_record::take_outranked() noexcept {
  const spin_lock::guard guard{lock_};
  for (std::size_t level = index_of(lent_level()) + 1; level < priority_count; ++level) {
    if (stand_by* const place = queued_[level].pop_front()) return std::exchange(place->target, nullptr);
  }
  return nullptr;
}

void task_record::resume(fiber& held, std::int64_t due) noexcept {
  if (!takes_loans_.load(std::memory_order_relaxed) || held.level == priority::high) {
    worker::schedule(held, worker::resume_job, held.name, due);
    return;
  }
  stand_by* const place = insist([] { return new stand_by; });
  place->home = held.home;
  place->name = held.name;
  place->domain = held.domain;
  place->record = this;
  place->target = &held;
  retain();
  // Once it is listed, a loan may run the fiber to its end. The executor could then end before this has been queued,
  // so the lock is held until it has.
  const spin_lock::guard guard{lock_};
  place->level = std::min(held.level, lent_level());
  queued_[index_of(place->level)].push_back(*place);
  worker::schedule(*place, run_stand_by, place->name, due);
}

std::size_t task_record::run_stand_by(void* payload) noexcept {
  auto* const place = static_cast<stand_by*>(*static_cast<fiber**>(payload));
  task_record* const record = place->record;
  fiber* target = nullptr;
  {
    const spin_lock::guard guard{record->lock_};
    target = place->target;
    if (target != nullptr) place->unlink();
  }
  delete place;
  drop(record);
  return target != nullptr ? worker::resume_job(static_cast<void*>(&target)) : sizeof(fiber*);
}

}  // namespace heddle::detail
