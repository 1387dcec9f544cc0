// Jobs that are run at two sizes. Each gives its cost for one item, which should not rise with the size.
#include <heddle/heddle.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "harness/measure.hpp"
#include "tcp/sockets.hpp"
#include "wide/sides.hpp"

namespace bench::growth {
namespace {

using heddle::task;
using namespace std::chrono_literals;

/// The CPU time for each item of `job`, which is repeated so that both sizes do as many items in all.
double cpu_each_item(effort amount, std::size_t size, const std::function<void()>& job) {
  const std::size_t repeats = amount.count(100'000 / size);
  job();
  const auto before = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
  for (std::size_t i = 0; i < repeats; ++i) job();
  return nanoseconds_each(cpu_time(CLOCK_PROCESS_CPUTIME_ID) - before, repeats * size);
}

task<> count_and_sleep(std::size_t& started) {
  ++started;
  co_await heddle::sleep_for(1h);
}

void park_tasks(heddle::loop& io, std::size_t count) {
  std::size_t started = 0;
  heddle::block_on(io, [&]() -> task<> {
    for (std::size_t i = 0; i < count; ++i) heddle::spawn(io, count_and_sleep(started));
    while (started < count) co_await heddle::yield();
  });
}

/// Times `size` children of a scope that each run `wait`, while its body, once they all wait, runs `release`.
double crowd(effort amount, std::size_t size, const std::function<task<>(std::size_t& arrived)>& wait,
             const std::function<task<>(heddle::scope&)>& release) {
  heddle::loop io{"io"};
  return cpu_each_item(amount, size, [&] {
    std::size_t arrived = 0;
    heddle::block_on(io, heddle::with_scope([&](heddle::scope& waiters) -> task<> {
                       for (std::size_t i = 0; i < size; ++i) waiters.spawn(wait(arrived));
                       while (arrived < size) co_await heddle::yield();
                       co_await release(waiters);
                     }));
  });
}

void run_names(heddle::loop& io, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) io.post(heddle::label{"handler." + std::to_string(i)}, [] {});
  heddle::block_on(io, [] {});
}

double bytes_each(std::size_t count, const std::function<void()>& grow) {
  const auto before = static_cast<double>(resident_bytes());
  grow();
  return (static_cast<double>(resident_bytes()) - before) / static_cast<double>(count);
}

}  // namespace

double when_all(effort amount, std::size_t size) {
  heddle::loop io{"io"};
  const auto arm = [](std::size_t number) -> task<std::size_t> {
    co_await heddle::yield();
    co_return number;
  };
  return cpu_each_item(amount, size, [&] {
    std::vector<task<std::size_t>> arms;
    for (std::size_t i = 0; i < size; ++i) arms.push_back(arm(i));
    expect(heddle::block_on(io, heddle::when_all(std::move(arms))).back() == size - 1, "results come in order");
  });
}

double cancel(effort amount, std::size_t size) {
  return crowd(amount, size, count_and_sleep, [](heddle::scope& sleepers) -> task<> {
    sleepers.cancel();
    co_return;
  });
}

double channel_waiters(effort amount, std::size_t size) {
  const auto ends = heddle::channel<std::size_t>(16);
  const auto send = [&](std::size_t& arrived) -> task<> {
    expect(co_await ends.tx.send(arrived++), "the channel stays open");
  };
  return crowd(amount, size, send, [&](heddle::scope&) -> task<> {
    for (std::size_t i = 0; i < size; ++i) expect(co_await ends.rx.recv() == i, "senders are served in order");
  });
}

double mutex_waiters(effort amount, std::size_t size) {
  heddle::mutex lock;
  heddle::event opened;
  const auto pass_through = [&](std::size_t& arrived) -> task<> {
    const bool is_first = arrived++ == 0;
    const auto guard = co_await lock.lock();
    if (!is_first) co_return;
    co_await opened.wait();
    opened.reset();
  };
  return crowd(amount, size, pass_through, [&](heddle::scope&) -> task<> {
    opened.set();
    co_return;
  });
}

double dump(effort amount, std::size_t size) {
  heddle::loop io{"io"};
  park_tasks(io, size);
  return cpu_each_item(amount, size, [&] { expect(heddle::collect_tasks().task_count == size, "a dump is whole"); });
}

double stop(effort amount, std::size_t size) {
  return cpu_each_item(amount, size, [&] {
    heddle::loop io{"io"};
    park_tasks(io, size);
    expect(io.stop_for(1min).empty(), "every task ends");
  });
}

double snapshot(effort amount, std::size_t size) {
  heddle::loop io{"io"};
  run_names(io, size);
  return cpu_each_item(amount, size, [&] {
    const std::string table = heddle::to_table(heddle::snapshot());
    expect(std::cmp_greater(std::ranges::count(table, '\n'), size), "each name has a line");
  });
}

double name_memory(effort /*amount*/, std::size_t size) {
  heddle::loop io{"io"};
  run_names(io, 1);
  return bytes_each(size, [&] { run_names(io, size); });
}

double socket_memory(effort /*amount*/, std::size_t size) {
  allow_most_descriptors();
  heddle::loop io{"io"};
  std::vector<heddle::unix_stream> silent_ends;
  const auto wait_for_a_byte = [](heddle::unix_stream stream) -> task<> {
    char byte = 0;
    co_await stream.read_some({&byte, 1});
  };
  const auto connect = [&](std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      auto [reading, silent] = heddle::unix_stream::pair();
      silent_ends.push_back(std::move(silent));
      heddle::spawn(io, wait_for_a_byte(std::move(reading)));
    }
    heddle::block_on(io, [] {});
  };
  connect(1);
  return bytes_each(size, [&] { connect(size); });
}

}  // namespace bench::growth
