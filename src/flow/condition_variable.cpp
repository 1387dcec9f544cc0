#include <heddle/flow/condition_variable.hpp>

#include <heddle/flow/result.hpp>

namespace heddle {

class condition_variable::notice final : public waiter {
 public:
  notice(wait_queue& waiters, mutex::guard& held) noexcept : waiters_{waiters}, held_{held} {}

  bool start() noexcept {
    wait_queue::access{waiters_}.enqueue(*this);
    held_.unlock();
    return false;
  }

 private:
  wait_queue& waiters_;
  mutex::guard& held_;
};

task<> condition_variable::wait(mutex::guard& held) {
  if (!held) detail::throw_misuse("condition_variable::wait needs a guard that holds its mutex");
  mutex& lock = *held.held_;
  const void* const branch = lock.holding_branch_.load(std::memory_order_relaxed);
  co_await finally(notice{waiters_, held}, [&]() -> task<> {
    if (held) co_return;  // It was cancelled before it began.
    held = co_await lock.lock();
    lock.holding_branch_.store(branch, std::memory_order_relaxed);
  });
}

}  // namespace heddle
