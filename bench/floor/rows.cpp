// What two rows' work costs with bare coroutines and no runtime at all, beside the same peers and targets.
#include <coroutine>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

#include "loop/sides.hpp"
#include "pool/fork_join.hpp"
#include "pool/sides.hpp"

namespace bench {
namespace bare {
namespace {

/// A coroutine with frames from a free list, and no parent, cancellation, exceptions, statistics or second thread.
struct coroutine {
  struct promise_type {
    static constexpr std::size_t frame_size = 128;
    static inline void* free_frames = nullptr;

    // NOLINTNEXTLINE(misc-new-delete-overloads): the `delete` below is its match.
    static void* operator new(std::size_t size) {
      if (size > frame_size) std::terminate();
      if (free_frames == nullptr) return ::operator new(frame_size);
      return std::exchange(free_frames, *static_cast<void**>(free_frames));
    }
    static void operator delete(void* frame) noexcept {
      *static_cast<void**>(frame) = std::exchange(free_frames, frame);
    }

    coroutine get_return_object() noexcept { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { std::terminate(); }
  };

  std::coroutine_handle<> frame;
};

coroutine add_fib(unsigned n, std::uint64_t& total) {
  if (n < 2) {
    total += n;
    co_return;
  }
  const coroutine left = add_fib(n - 1, total);
  const coroutine right = add_fib(n - 2, total);
  left.frame.resume();
  right.frame.resume();
}

double fib(effort amount) {
  return fork_join::time_fib(amount, [](unsigned n) {
    std::uint64_t total = 0;
    add_fib(n, total).frame.resume();
    return total;
  });
}

coroutine count(std::size_t& finished) {
  ++finished;
  co_return;
}

double spawn(effort amount) {
  const std::size_t batches = amount.count(1'000);
  std::vector<coroutine> queue(1'000);
  return warm_nanoseconds_each(batches * queue.size(), [&] {
    std::size_t finished = 0;
    for (std::size_t batch = 0; batch < batches; ++batch) {
      for (coroutine& each : queue) each = count(finished);
      for (const coroutine& each : queue) each.frame.resume();
    }
    expect(finished == batches * queue.size(), "each task runs once");
  });
}

}  // namespace
}  // namespace bare

std::vector<row> floor_rows() {
  return {
      {"floor-fib-1", "ns/call", bare::fib, "oneTBB", on_threads(1, tbb_pool::fib), times_better(6)},
      {"floor-spawn", "ns/task", bare::spawn, "Asio", asio_side::spawn, times_better(10)},
  };
}

}  // namespace bench
