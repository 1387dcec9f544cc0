#include <heddle/asio/host.hpp>

#include <heddle/core/failure.hpp>
#include <heddle/exec/blocking_pool.hpp>

#include "asio/loop_host.hpp"
#include "exec/services.hpp"

namespace heddle::detail {
namespace {

std::unique_ptr<kept_host> make_host(executor_core& core, const asio_flavour& flavour) {
  if (auto* const loop = dynamic_cast<loop_core*>(&core)) return std::make_unique<loop_host>(*loop, flavour);
  return std::make_unique<kept_host>(core);
}

bool has_tasks(executor_core& pool) noexcept {
  for (std::uint16_t index = 0; index != pool.task_list_count(); ++index) {
    if (!pool.tasks(index).empty()) return true;
  }
  return false;
}

}  // namespace

asio_host& asio_host::of(executor_core& core, const asio_flavour& flavour) {
  refuse_if_simulated("Asio");
  core.require_not_inherited();
  if (core.find_annex() == nullptr) [[unlikely]] {
    std::unique_ptr<kept_host> made = make_host(core, flavour);
    if (core.adopt(*made)) made.release()->move_in();
  }
  auto& host = static_cast<kept_host&>(*core.find_annex());
  host.require_flavour(flavour);
  return host;
}

asio_engine& asio_host::borrowed_engine(const asio_flavour& flavour) {
  return *of(service_loop().core(), flavour).engine_;
}

void asio_host::retain_shared() noexcept { core_.retain_shared(1); }

void asio_host::drop_shared() noexcept { core_.drop_shared(1); }

bool asio_host::is_core_stopping() const noexcept { return core_.is_stopping(); }

bool asio_host::prepare_post() noexcept {
  // A task may be waiting for any of Asio's handlers, so they run for as long as there is one.
  if (!is_loop()) return !core_.is_stopping() || (handler_scope::may_post_ && core_.is_current()) || has_tasks(core_);
  if (is_entered_here()) engine_->collect_own();
  return !is_closed();
}

void asio_host::run_as(label name, void (*call)(void*), void* argument) noexcept {
  if (name.key() != 0) {
    worker& here = *worker::here();
    const row* const running = here.stats().current();
    if ((running == nullptr || running->name.key() != name.key()) && here.run_nested(name, call, argument)) return;
  }
  try {
    call(argument);
  } catch (...) {
    report_failure();
  }
}

void asio_host::report_failure() noexcept {
  if (worker::here()->stats().current() != nullptr) {
    report_handler_failure();
  } else {
    report_error(std::current_exception());
  }
}

void asio_host::queue(job_function run, asio_engine& engine, label name, clock::time_point ready_at) noexcept {
  worker& here = *worker::here();
  const std::int64_t due = ready_at != clock::time_point{} ? ticks_of(ready_at) : here.stats().last_reading();
  const auto reserve = [&] { return here.reserve(run, sizeof(asio_engine*), name, priority::normal, false, due); };
  ::new (insist(reserve)) asio_engine*(&engine);
}

void asio_host::request_collection() noexcept {
  const executor owner{core_};
  if (insist([&] { return owner.post_internal([this] { engine_->collect_shared(); }); })) return;
  // The loop has ended, so the handlers are only to be destroyed; but not here, under Asio's locks.
  try {
    default_blocking_pool().post("asio.discard", [this, owner] {
      is_closed_.store(true);
      engine_->collect_shared();
    });
  } catch (...) {
    report_error(std::current_exception());
  }
}

}  // namespace heddle::detail
