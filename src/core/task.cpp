#include <heddle/core/task.hpp>

#include <heddle/core/arm_group.hpp>
#include <heddle/core/failure.hpp>
#include <heddle/core/foreign.hpp>

namespace heddle::detail {
namespace {

struct stand_in {
  struct promise_type : block_allocated {
    stand_in get_return_object() noexcept { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept {}
  };

  std::coroutine_handle<> handle;
};

stand_in waking(fiber& target) {
  target.wake();
  co_return;
}

}  // namespace

std::coroutine_handle<> make_stand_in(fiber& target) { return waking(target).handle; }

void end_like::suspend(promise_base& frame) const noexcept {
  outcome_base& result = *frame.result;
  if (error != nullptr) result.error = std::move(*error);
  result.state = state;
  frame.handle().destroy();
  this_runner->next = result.caller;
}

void arm_group::cancel_arms() noexcept {
  if (are_arms_cancelled_.exchange(true, std::memory_order_relaxed)) return;
  for (arm& child : arms()) child.cancel();
}

bool arm_group::withdraw() noexcept {
  cancel_arms();
  return false;
}

void arm_group::judge(arm& ended) noexcept {
  outcome_base& result = *ended.result;
  if (result.settle(ended.state.is_cancel_requested()) == ending::error) {
    std::uint32_t none = 0;
    const auto place = static_cast<std::uint32_t>(&ended - first_) + 1;
    // Only one failure can reach the parent.
    if (!failed_.compare_exchange_strong(none, place, std::memory_order_relaxed)) report_error(result.error);
  }
  cancel_arms();
}

}  // namespace heddle::detail
