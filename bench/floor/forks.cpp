// The least that a fork of coroutines needs: a place for each child's value or exception, an offer to thieves of all
// but the first, and a look at cancellation and the time slice. No child can suspend, be cancelled alone or be dumped.
#include <array>
#include <atomic>
#include <coroutine>
#include <cstdint>
#include <exception>

#include <heddle/core/allocator.hpp>

#include "floor/sides.hpp"
#include "pool/fork_join.hpp"

namespace bench::bare {
namespace {

struct result {
  std::uint64_t value;
  std::exception_ptr error;
};

struct child {
  struct promise_type : heddle::detail::block_allocated {
    child get_return_object() noexcept { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(std::uint64_t value) const noexcept { destination->value = value; }
    void unhandled_exception() const noexcept { destination->error = std::current_exception(); }

    result* destination = nullptr;
  };

  std::coroutine_handle<promise_type> frame;
};

/// Nobody steals or cancels, but the worker cannot know that.
thread_local struct {
  std::array<std::atomic<void*>, 256> offers;
  std::atomic<std::size_t> bottom;
  std::atomic<std::size_t> top;
  std::atomic<bool> must_pause;
} worker;

template <std::size_t Count>
[[gnu::always_inline]] inline std::uint64_t sum_of(const std::array<child, Count>& children) {
  constexpr auto relaxed = std::memory_order_relaxed;
  constexpr auto release = std::memory_order_release;
  if (worker.must_pause.load(relaxed)) std::terminate();
  std::array<result, Count> results;  // NOLINT(cppcoreguidelines-pro-type-member-init): the children set the values.
  for (std::size_t i = 0; i < Count; ++i) children[i].frame.promise().destination = &results[i];
  std::size_t bottom = worker.bottom.load(relaxed);
  for (std::size_t i = Count - 1; i != 0; --i) {
    worker.offers[bottom++ % worker.offers.size()].store(children[i].frame.address(), relaxed);
  }
  worker.bottom.store(bottom, release);
  children[0].frame.resume();
  for (std::size_t i = 1; i < Count; ++i) {
    worker.bottom.store(--bottom, release);
    if (worker.top.load(relaxed) > bottom) std::terminate();
    children[i].frame.resume();
  }
  std::uint64_t sum = 0;
  for (const result& each : results) {
    if (each.error) std::rethrow_exception(each.error);
    sum += each.value;
  }
  return sum;
}

child fib_child(unsigned n) {
  if (n < 2) co_return n;
  co_return sum_of<2>({fib_child(n - 1), fib_child(n - 2)});
}

child skynet_child(std::uint64_t first, std::uint64_t leaves) {
  if (leaves == 1) co_return first;
  std::array<child, fork_join::skynet_fan_out> children;
  const std::uint64_t each = leaves / children.size();
  for (std::size_t i = 0; i < children.size(); ++i) children[i] = skynet_child(first + (i * each), each);
  co_return sum_of(children);
}

}  // namespace

double fib(effort amount) {
  return fork_join::time_fib(amount, [](unsigned n) { return sum_of<1>({fib_child(n)}); });
}

double skynet(effort amount) {
  return fork_join::time_skynet(amount, [](std::uint64_t leaves) { return sum_of<1>({skynet_child(0, leaves)}); });
}

}  // namespace bench::bare
