#pragma once

// The work of the pool's other rows, written once for both sides. A `Pool` is made from a number of threads, and has:
//   post(fn), post_low(fn), post_high(fn)
//   spawn_caller(fn)             starts a task that calls fn
//   spawn_yielder(times, fn)     starts a task that yields so many times, then calls fn with the count
// An `Offloader` adds a loop to the pool, and has:
//   spawn_client(times, fn)      starts a task on the loop that has the pool add one to a count so many times, then
//                                calls fn with the count
// Lost work is a wait that runs out of time.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <latch>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "harness/measure.hpp"
#include "harness/row.hpp"

namespace bench::scheduling {

using namespace std::chrono_literals;

/// Has `start(report)` begin each of `tasks` tasks, which report a count that should be `times`.
template <class Start>
double time_counting_tasks(std::size_t tasks, std::size_t times, Start start) {
  std::atomic<std::size_t> total;
  return warm_nanoseconds_each(tasks * times, [&] {
    total = 0;
    const auto ended = std::make_shared<std::latch>(tasks);
    for (std::size_t i = 0; i < tasks; ++i) {
      start([&total, ended](std::size_t count) {
        total += count;
        ended->count_down();
      });
    }
    ended->wait();
    expect(total == tasks * times, "each operation runs once");
  });
}

/// Starts a batch of tasks, the last of which to run starts the next batch.
template <class Pool>
struct alignas(64) spawner {
  static constexpr std::size_t batch_size = 1'000;

  Pool& pool;
  std::size_t tasks;
  std::function<void(std::size_t)> report;
  std::atomic<std::size_t> finished = 0;

  void start_batch() {
    pool.post([this] {
      for (std::size_t i = 0; i < batch_size; ++i) pool.spawn_caller([this] { finish_one(); });
    });
  }

  void finish_one() {
    const std::size_t count = ++finished;
    if (count % batch_size != 0) return;
    count == tasks ? report(count) : start_batch();
  }
};

template <class Pool>
double spawn(effort amount, std::size_t threads) {
  const std::size_t share = amount.count(1'000 / threads) * spawner<Pool>::batch_size;
  std::vector<std::unique_ptr<spawner<Pool>>> spawners;
  Pool pool{threads};
  return time_counting_tasks(threads, share, [&](auto report) {
    spawners.emplace_back(new spawner<Pool>{pool, share, report})->start_batch();
  });
}

template <class Pool>
double yield(effort amount, std::size_t threads) {
  const std::size_t times = amount.count(1'000'000 / threads / threads);
  Pool pool{threads};
  return time_counting_tasks(2 * threads, times, [&](auto report) { pool.spawn_yielder(times, report); });
}

template <class Offloader>
double offload(effort amount, std::size_t threads) {
  constexpr std::size_t in_flight = 64;
  const std::size_t times = amount.count(5'000);
  Offloader executors{threads};
  return time_counting_tasks(in_flight, times, [&](auto report) { executors.spawn_client(times, report); });
}

/// Computes for 20 microseconds, then posts itself again until told to end.
template <class Pool>
struct flood_job {
  Pool* pool;
  const std::atomic<bool>* is_over;
  std::latch* ended;

  void operator()() const {
    if (*is_over) {
      ended->count_down();
      return;
    }
    const auto end = wall_clock::now() + 20us;
    while (wall_clock::now() < end) {
    }
    pool->post_low(*this);
  }
};

/// The 99th percentile, in microseconds, of the wait of urgent jobs sent each millisecond into a standing backlog.
template <class Pool>
double priority(effort amount, std::size_t threads) {
  constexpr std::ptrdiff_t backlog = 2'000;
  std::vector<std::chrono::nanoseconds> waits(amount.count(500));
  std::atomic<bool> is_over = false;
  std::latch flood_ended{backlog};
  std::latch answered{std::ssize(waits)};
  Pool pool{threads};

  for (std::ptrdiff_t i = 0; i < backlog; ++i) pool.post_low(flood_job<Pool>{&pool, &is_over, &flood_ended});
  auto due = wall_clock::now() + amount.time(50ms);
  for (auto& wait : waits) {
    std::this_thread::sleep_until(due += 1ms);
    pool.post_high([&wait, &answered, sent = wall_clock::now()] {
      wait = wall_clock::now() - sent;
      answered.count_down();
    });
  }
  answered.wait();
  is_over = true;
  flood_ended.wait();
  return p99_microseconds(std::move(waits));
}

}  // namespace bench::scheduling
