#include <heddle/exec/module_state.hpp>

#include <cxxabi.h>

#include <cstdlib>
#include <stdexcept>

#include <fmt/format.h>

#include <heddle/core/shield.hpp>

#include "core/executor_core.hpp"
#include "core/subscribers.hpp"

namespace heddle::detail {
namespace {

label pointee_name(const std::type_info& pointer_type) {
  const std::unique_ptr<char, decltype(&std::free)> text{
      abi::__cxa_demangle(pointer_type.name(), nullptr, nullptr, nullptr), &std::free};
  if (!text) throw std::bad_alloc{};
  const std::string_view name = text.get();
  return label{name.substr(0, name.size() - 1)};
}

}  // namespace

module_state::module_state(const executor& where, const std::type_info& pointer_type)
    : where_{where}, name_{pointee_name(pointer_type)} {
  if (where_.core().pin_to_one_thread()) return;
  throw std::invalid_argument{
      fmt::format("heddle: module {} needs a loop, or a blocking_pool with max_threads = 1, but {:?} is neither",
                  name_.text(), where_.name())};
}

void module_state::build(std::unique_ptr<module_object> object) {
  const auto keeper = make_root(keep(shared_from_this(), std::move(object)), "heddle.module", priority::high);
  if (is_kept_.exchange(true)) {
    throw std::logic_error{
        fmt::format("heddle: module {} has been made already; a layout holds one of each", name_.text())};
  }
  try {
    if (!keeper->submit_to(where_.core(), admission::unless_stopping)) keeper->take();
  } catch (...) {
    is_kept_.store(false);
    close_if_unbuilt();
    throw;
  }
}

void module_state::close() noexcept {
  if (where_.core().is_inherited()) return;
  const std::uint64_t given = passes_.fetch_or(closed, std::memory_order_acq_rel);
  if (given < closed && balance_.fetch_add(closed + given, std::memory_order_acq_rel) + given == 0) drained_.set();
  closing_.set();
}

void module_state::close_if_unbuilt() noexcept {
  if (is_kept_.load()) return;
  close();
  if (balance_.load() != closed) insist([&] { where_.post_internal([self = shared_from_this()] { self->settle(); }); });
}

task<> module_state::keep(std::shared_ptr<module_state> self, std::unique_ptr<module_object> object) {
  self->construct(*object);
  self->settle();
  auto closing = self->closing_.wait();
  co_await operation_attempt{closing};  // The executor's stop ends this wait too.

  const shield_guard guard;
  self->close();
  self->is_cancelling_ = true;
  self->running_.for_each([](call_in_flight& call) { call.waiting_fiber().cancel(); });
  co_await self->drained_.wait();
  if (self->object_ == nullptr) co_return;
  if (task<> cleanup = object->before_destroy()) co_await cleanup;
}

void module_state::construct(module_object& object) noexcept {
  try {
    object_ = object.build();
  } catch (...) {
    failure_ = insist([] { return describe(std::current_exception()); });
    has_failed_.store(true, std::memory_order_release);
    close();
    where_.core().report(name_, std::current_exception());
  }
}

void module_state::settle() noexcept {
  is_settled_ = true;
  waiting_.for_each([](call_in_flight& call) { call.admit(); });
}

void module_state::throw_gone() const {
  throw module_gone{has_failed_.load(std::memory_order_acquire)
                        ? fmt::format("module {} failed to start: {}", name_.text(), failure_)
                        : fmt::format("module {} is gone", name_.text())};
}

module_state::pass::pass(module_state& state, std::shared_ptr<module_state> owner) noexcept : owner_{std::move(owner)} {
  std::uint64_t seen = state.passes_.load(std::memory_order_relaxed);
  do {
    if ((seen & closed) != 0) return;
  } while (!state.passes_.compare_exchange_weak(seen, seen + 1, std::memory_order_relaxed));
  state_ = &state;
}

module_state::pass::~pass() {
  if (state_ != nullptr && state_->balance_.fetch_sub(1, std::memory_order_acq_rel) == closed + 1)
    state_->drained_.set();
}

module_state::call_in_flight::call_in_flight(module_state& state) noexcept
    : state_{state}, is_first_{state.is_settled_ && state.waiting_.empty()} {
  bind(*this_runner->current);
  state_.waiting_.push_back(*this);
}

void module_state::call_in_flight::wait(promise_base& frame) noexcept {
  this_runner->wait(frame, this);
  if (state_.is_settled_) admit();  // The earlier calls are queued already, and this one goes behind them.
}

void module_state::call_in_flight::admit() noexcept {
  if (!is_withdrawn_ && !std::exchange(is_admitted_, true)) complete();
}

bool module_state::call_in_flight::withdraw() noexcept {
  // Once there is a keeper the wait is short, and the call is better run than lost.
  is_withdrawn_ = !is_admitted_ && !state_.is_kept_.load();
  return is_withdrawn_;
}

void* module_state::call_in_flight::begin() {
  if (is_withdrawn_) throw_cancelled();
  if (state_.object_ == nullptr) state_.throw_gone();
  unlink();
  state_.running_.push_back(*this);
  if (state_.is_cancelling_) waiting_fiber().cancel();
  return state_.object_;
}

}  // namespace heddle::detail
