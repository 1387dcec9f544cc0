#include <heddle/core/root.hpp>

#include <stdexcept>

#include <fmt/format.h>

#include <heddle/core/spawn.hpp>

#include "core/executor_core.hpp"
#include "core/worker.hpp"

namespace heddle::detail {
namespace {

constexpr const char* second_waiter = "two waiters on one join_handle; a task's result can be taken only once";

std::uint8_t process_mark() noexcept { return static_cast<std::uint8_t>((fork_generation.load(relaxed) << 1U) | 1U); }

}  // namespace

bool root::submit_to(executor_core& target, admission terms) {
  home = &target;
  submitted_in = process_mark();
  worker* const here = worker::here();
  const bool is_queued = here != nullptr && target.is_wide_open() && terms != admission::with_ticket &&
                         here->try_queue(*this, worker::occasion::start);
  return is_queued || submit_as_job(target, terms);
}

[[gnu::noinline]] bool root::submit_as_job(executor_core& target, admission terms) {
  try {
    if (is_simulated()) target.require_same_world();
    fiber* self = this;
    job_request request = fiber_request(self, worker::start_job, terms);
    request.starts_task = true;
    if (target.submit(request)) return true;
  } catch (...) {
    submitted_in = 0;
    throw;
  }
  if (state.claim()) destroy_work();
  result().error = target.stopped_error();
  result().state = ending::error;
  settle_failure();
  publish();
  return false;
}

std::uint8_t root::domain_for(const executor_core& target, const work_place& wanted) {
  return target.domain_for(wanted);
}

bool root::settle_failure() noexcept {
  holds_home = result().settle(state.is_cancel_requested()) == ending::error;
  if (holds_home) home->retain();
  return holds_home;
}

void root::abandon() noexcept {
  if (submitted_in == 0) {
    destroy_work();
    destroy();
    return;
  }
  worker* const here = worker::here();
  if ((here == nullptr || !here->try_abandon(*this)) && !join.abandon()) {
    if (!join.has_ended()) abort_on_misuse("a join_handle was destroyed while a task or thread was waiting on it");
    destroy();
  }
}

void root::let_go_of_shared() noexcept {
  if (holds_home) {
    if (!is_result_taken) home->report(name, std::move(result().error));
    home->drop();
  }
  if (context.load(std::memory_order_relaxed) != nullptr) release_context(*this);
}

void root::claim_result() {
  if (std::exchange(is_result_taken, true)) throw_misuse("this task's result has already been taken");
  if (result().state == ending::cancelled) throw task_cancelled{};
}

void root::require_not_inherited() const {
  if (submitted_in != 0 && submitted_in != process_mark() && !join.has_ended()) home->require_not_inherited();
}

void root::block_until_ended() {
  require_not_inherited();
  struct blocked_thread final : root_observer {
    void root_ended(root& /*ended*/) noexcept override { gate.open(); }
    thread_gate gate;
  } self;
  if (join.observe(self)) {
    self.gate.wait();
  } else if (!join.has_ended()) {
    throw_misuse(second_waiter);
  }
}

listed_cancellation::~listed_cancellation() {
  for (std::stop_source& source : sources_) source.request_stop();
}

void listed_cancellation::cancel(root& listed) noexcept {
  listed.cancel();
  if (const std::stop_source* source = listed.stop_source()) insist([&] { sources_.push_back(*source); });
}

namespace {

/// Whether `matches` the running fiber, or any that cannot end before it does.
bool is_in_lineage(auto matches) noexcept {
  const fiber* at = acting_fiber();
  while (at != nullptr && !matches(*at)) {
    if (at->group != nullptr) {
      at = &at->group->parent();
    } else {
      const auto& top = static_cast<const root&>(*at);
      at = top.has_parent ? top.join.observer().parent_task() : nullptr;
    }
  }
  return at != nullptr;
}

}  // namespace

bool is_running_under(const fiber& ancestor) noexcept {
  return is_in_lineage([&](const fiber& each) { return &each == &ancestor; });
}

bool executor_core::is_awaited_by_own_cleanup() const noexcept {
  return is_in_lineage([this](const fiber& each) { return each.home == this && each.in_cleanup; });
}

bool root_wait::start() {
  root_.require_not_inherited();
  if (root_.join.observe(*this)) return false;
  if (!root_.join.has_ended()) throw_misuse(second_waiter);
  return true;
}

void require_plain_thread(const char* call, const executor_core* target) {
  // Even a call that is refused or need not wait takes a step. That comes last, as `target` may not outlive it.
  struct step_at_exit {
    ~step_at_exit() { offer_switch(); }
  };
  const step_at_exit step;
  if (is_simulated() && target != nullptr) target->require_same_world();
  const worker* const here = worker::here();
  if (here == nullptr || (here->core().may_block() && (&here->core() != target || !target->is_only_thread()))) return;
  throw std::logic_error{fmt::format("heddle: {} would block a thread of {:?}; in a task, co_await the work instead",
                                     call, here->core().name())};
}

}  // namespace heddle::detail
