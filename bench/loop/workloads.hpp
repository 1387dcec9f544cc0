#pragma once

// The work of the loop rows, written once for both sides. A `Loop` runs on a thread of its own, and has:
//   post(fn)                     from any thread
//   timer                        a type, of which make_timer() gives an unarmed one
//   arm(timer, delay, fn)        calls fn after the delay
//   bool cancel(timer)           whether that prevented the call
//   spawn_counter(tally)         starts a task that calls tally.add()
//   spawn_yielder(tally, times)  starts a task that yields, then calls tally.add(), so many times
//   spawn_sleeper(tally, time)   starts a task that calls tally.add(), then sleeps

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <future>
#include <random>
#include <thread>
#include <vector>

#include "harness/measure.hpp"
#include "harness/row.hpp"

namespace bench {

/// Counts operations on one thread, and lets another wait for the last. Lost work is a wait that runs out of time.
class alignas(64) tally {
 public:
  explicit tally(std::size_t expected) : expected_{expected} {}

  void add() {
    if (++count_ == expected_) reached_.set_value();
  }

  /// Waits for the expected count, and checks that nothing queued on `loop` takes it further.
  template <class Loop>
  void wait(Loop& loop) {
    reached_.get_future().wait();
    std::promise<std::size_t> last;
    loop.post([&] { last.set_value(count_); });
    expect(last.get_future().get() == expected_, "each operation runs once");
  }

 private:
  std::size_t count_ = 0;
  std::size_t expected_;
  std::promise<void> reached_;
};

namespace workload {

using namespace std::chrono_literals;

/// A handler that counts, then posts its successor.
template <class Loop>
struct chain_link {
  Loop* loop;
  tally* runs;
  std::size_t left;

  void operator()() const {
    runs->add();
    if (left > 1) loop->post(chain_link{loop, runs, left - 1});
  }
};

template <class Loop>
double post_local(effort amount) {
  constexpr std::size_t chains = 64;
  const std::size_t length = amount.count(100'000);
  Loop loop;
  return warm_nanoseconds_each(chains * length, [&] {
    tally runs{chains * length};
    loop.post([&] {
      for (std::size_t i = 0; i < chains; ++i) loop.post(chain_link<Loop>{&loop, &runs, length});
    });
    runs.wait(loop);
  });
}

template <class Loop>
double post_remote(effort amount) {
  const std::size_t posts = amount.count(1'000'000);
  Loop loop;
  return warm_nanoseconds_each(posts, [&] {
    tally runs{posts};
    for (std::size_t i = 0; i < posts; ++i) loop.post([&runs] { runs.add(); });
    runs.wait(loop);
  });
}

/// Sends a request from the client's loop; the reply sends the next.
template <class Loop>
struct conversation {
  Loop& client;
  Loop& server;
  tally replies;

  void request(std::size_t left) {
    server.post([this, left] {
      client.post([this, left] {
        if (left > 1) request(left - 1);
        replies.add();
      });
    });
  }
};

template <class Loop>
double round_trip(effort amount) {
  const std::size_t trips = amount.count(5'000);
  Loop client;
  Loop server;
  return warm_nanoseconds_each(trips, [&] {
    conversation<Loop> talk{client, server, tally{trips}};
    client.post([&] { talk.request(trips); });
    talk.replies.wait(client);
  });
}

/// The CPU time of the whole process for each post, less what the poster spends on pacing itself.
template <class Loop>
double light_load(effort amount) {
  Loop loop;
  const auto cpu_each = [&](std::size_t posts) {
    tally runs{posts};
    auto due = wall_clock::now();
    auto excluded = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
    for (std::size_t i = 0; i < posts; ++i) {
      loop.post([&runs] { runs.add(); });
      const auto before_sleep = cpu_time(CLOCK_THREAD_CPUTIME_ID);
      std::this_thread::sleep_until(due += 1ms);
      excluded += cpu_time(CLOCK_THREAD_CPUTIME_ID) - before_sleep;
    }
    const auto used = cpu_time(CLOCK_PROCESS_CPUTIME_ID) - excluded;
    runs.wait(loop);
    return nanoseconds_each(used, posts);
  };
  cpu_each(amount.count(50));
  return cpu_each(amount.count(400));
}

/// Arms every timer, with deadlines scattered over a minute, then cancels them in random order.
template <class Loop>
double timers(effort amount) {
  const std::size_t live = amount.count(1'000'000);
  Loop loop;
  std::minstd_rand random{1};
  std::uniform_int_distribution<int> microseconds{0, 60'000'000};
  std::vector<std::chrono::microseconds> delays;
  std::vector<typename Loop::timer> handles;
  std::vector<typename Loop::timer*> cancel_order;
  handles.reserve(live);
  for (std::size_t i = 0; i < live; ++i) {
    delays.emplace_back(10min + std::chrono::microseconds{microseconds(random)});
    cancel_order.push_back(&handles.emplace_back(loop.make_timer()));
  }
  std::ranges::shuffle(cancel_order, random);

  std::size_t fired = 0;
  return warm_nanoseconds_each(live, [&] {
    std::size_t cancelled = 0;
    tally passes{1};
    loop.post([&] {
      for (std::size_t i = 0; i < live; ++i) loop.arm(handles[i], delays[i], [&fired] { ++fired; });
      for (auto* handle : cancel_order) cancelled += loop.cancel(*handle) ? 1 : 0;
      loop.post([&] { passes.add(); });  // Behind whatever the cancellations queued.
    });
    passes.wait(loop);
    expect(cancelled == live && fired == 0, "every timer is cancelled before it fires");
  });
}

/// Starts a batch of tasks, then the next batch once the loop has run those.
template <class Loop>
void spawn_batches(Loop& loop, tally& finished, std::size_t batches, std::size_t batch_size) {
  loop.post([&loop, &finished, batches, batch_size] {
    for (std::size_t i = 0; i < batch_size; ++i) loop.spawn_counter(finished);
    if (batches > 1) spawn_batches(loop, finished, batches - 1, batch_size);
  });
}

template <class Loop>
double spawn(effort amount) {
  constexpr std::size_t batch_size = 1'000;
  const std::size_t batches = amount.count(1'000'000 / batch_size);
  Loop loop;
  return warm_nanoseconds_each(batches * batch_size, [&] {
    tally finished{batches * batch_size};
    spawn_batches(loop, finished, batches, batch_size);
    finished.wait(loop);
  });
}

template <class Loop>
double yield(effort amount) {
  const std::size_t times = amount.count(1'500'000);
  Loop loop;
  return warm_nanoseconds_each(2 * times, [&] {
    tally resumed{2 * times};
    loop.post([&] {
      loop.spawn_yielder(resumed, times);
      loop.spawn_yielder(resumed, times);
    });
    resumed.wait(loop);
  });
}

/// The growth of resident memory for each sleeping task. Tasks start in batches, so that no backlog is counted.
template <class Loop>
double parked(effort amount) {
  constexpr std::size_t batch_size = 1'000;
  const std::size_t batches = amount.count(300);
  Loop loop;
  const auto park_batch = [&] {
    tally started{batch_size};
    loop.post([&] {
      for (std::size_t i = 0; i < batch_size; ++i) loop.spawn_sleeper(started, 1h);
    });
    started.wait(loop);
  };
  park_batch();
  const auto before = static_cast<double>(resident_bytes());
  for (std::size_t i = 0; i < batches; ++i) park_batch();
  return (static_cast<double>(resident_bytes()) - before) / static_cast<double>(batches * batch_size);
}

}  // namespace workload
}  // namespace bench
