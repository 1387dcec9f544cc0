// What some rows' work costs with no runtime at all, beside the same peers and targets.
#include <array>
#include <chrono>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include <heddle/core/allocator.hpp>
#include <heddle/core/intrusive_list.hpp>

#include "loop/sides.hpp"
#include "loop/workloads.hpp"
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

/// A `Loop` whose timers are only blocks on a list: none ever fires, and no other thread may touch one.
class listed_timers {
 public:
  struct entry : heddle::detail::list_link, heddle::detail::block_allocated {
    wall_clock::time_point deadline;
    std::array<void*, 4> call{};  // What to run, where, and under which name.
  };
  using timer = std::unique_ptr<entry>;

  static void post(auto function) { function(); }
  static timer make_timer() { return {}; }

  void arm(timer& handle, std::chrono::microseconds delay, auto /*function*/) {
    handle = std::make_unique<entry>();
    handle->deadline = wall_clock::now() + delay;
    slots_[static_cast<std::size_t>(delay.count()) % slots_.size()].push_back(*handle);
  }
  static bool cancel(timer& handle) { return handle->is_linked() && (handle->unlink(), true); }

 private:
  std::array<heddle::detail::intrusive_list<entry>, 8> slots_;
};

}  // namespace
}  // namespace bare

std::vector<row> floor_rows() {
  return {
      {"floor-fib-1", "ns/call", bare::fib, "oneTBB", on_threads(1, tbb_pool::fib), times_better(6)},
      {"floor-spawn", "ns/task", bare::spawn, "Asio", asio_side::spawn, times_better(10)},
      {"floor-timers", "ns/timer", workload::timers<bare::listed_timers>, "Asio", asio_side::timers, times_better(8)},
  };
}

}  // namespace bench
