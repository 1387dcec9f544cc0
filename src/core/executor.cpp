#include <heddle/core/executor.hpp>

#include "core/executor_core.hpp"
#include "core/worker.hpp"

namespace heddle {

executor::executor(detail::executor_core& core) noexcept : core_{&core} { core_->retain(); }

executor& executor::operator=(const executor& other) & noexcept {
  executor copy{other};
  std::swap(core_, copy.core_);
  return *this;
}

executor::~executor() { core_->drop(); }

executor executor::current() { return executor{detail::worker::required().core()}; }

bool executor::is_current() const noexcept { return core_->is_current(); }

const std::string& executor::name() const noexcept { return core_->name(); }

executor_stats executor::stats() const { return core_->stats(); }

void executor::set_max_queued(std::size_t limit) const noexcept { core_->set_max_queued(limit); }

executor_owner::executor_owner(detail::executor_core* core) : executor{*core} { core->start(); }

executor_owner::~executor_owner() { core().close(); }

void executor_owner::request_stop() noexcept { core().request_stop(); }

void executor_owner::stop() {
  core().require_not_inherited();
  request_stop();
  if (!is_current()) core().join(clock::time_point::max());
}

std::vector<std::string> executor_owner::stop_for(time_span limit) {
  core().require_not_inherited();
  const clock::time_point deadline = limit.after(clock::now());
  request_stop();
  std::vector<std::string> unfinished;
  if (!is_current() && core().join(deadline)) return unfinished;
  for (const handler_stats& handler : stats().handlers) {
    if (handler.running + handler.waiting + handler.tasks_live != 0) unfinished.push_back(handler.name);
  }
  // With no time to wait, an idle executor has simply not noticed yet. Otherwise it is held up between handlers.
  if (unfinished.empty() && !core().join(clock::now() + std::chrono::milliseconds{100})) unfinished.push_back(name());
  return unfinished;
}

namespace detail {

bool submit(executor_core& core, const job_request& request) { return core.submit(request); }

void* reserve_local(executor_core& core, job_function run, std::size_t size, label name, priority level) noexcept {
  worker* const here = worker::here();
  if (here == nullptr || !here->has_own_queues_of(&core) || !core.is_wide_open()) return nullptr;
  return here->try_reserve(run, size, name, level);
}

inline_run run_inline(executor_core& core, label name, void (*call)(void*), void* fn) noexcept {
  if (!core.is_current() || core.is_inherited()) return inline_run::not_here;
  if (core.refuses_new_work()) return inline_run::refused;
  return worker::here()->run_nested(name, call, fn) ? inline_run::done : inline_run::not_here;
}

timer_service& current_timers() { return worker::required().core().timers(); }

}  // namespace detail
}  // namespace heddle
