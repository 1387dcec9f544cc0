#include <heddle/heddle.hpp>

#include <cstdint>
#include <utility>
#include <vector>

#include "harness/measure.hpp"
#include "sync/sides.hpp"

namespace bench::heddle_sync {
namespace {

heddle::task<> produce(heddle::sender<std::uint64_t> tx, std::size_t count) {
  for (std::uint64_t i = 0; i < count; ++i) co_await tx.send(i);
}

heddle::task<std::uint64_t> consume(heddle::receiver<std::uint64_t> rx) {
  std::uint64_t sum = 0;
  while (const auto item = co_await rx.recv()) sum += *item;
  co_return sum;
}

heddle::task<> contend(heddle::mutex& lock, std::size_t& total, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto guard = co_await lock.lock();
    ++total;
  }
}

heddle::generator<std::uint64_t> numbers(std::size_t count) {
  for (std::uint64_t i = 0; i < count; ++i) co_yield i;
}

}  // namespace

double channel(effort amount, std::size_t threads, std::size_t pairs) {
  const heddle::pool workers{"bench", {.threads = threads}};
  const std::size_t each = sync_work::share_of(amount, pairs);
  return warm_nanoseconds_each(each * pairs, [&] {
    auto [tx, rx] = heddle::channel<std::uint64_t>(sync_work::channel_capacity);
    std::vector<heddle::join_handle<std::uint64_t>> consumers;
    for (std::size_t i = 0; i < pairs; ++i) {
      heddle::spawn(workers, produce(tx, each));
      consumers.push_back(heddle::spawn(workers, consume(rx)));
    }
    tx.reset();
    std::uint64_t sum = 0;
    for (auto& consumer : consumers) sum += consumer.get();
    expect(sum == pairs * (each * (each - 1) / 2), "every item arrives once");
  });
}

double mutex(effort amount, std::size_t threads) {
  const heddle::pool workers{"bench", {.threads = threads}};
  const std::size_t each = sync_work::share_of(amount, sync_work::contenders);
  return warm_nanoseconds_each(each * sync_work::contenders, [&] {
    heddle::mutex lock;
    std::size_t total = 0;
    std::vector<heddle::join_handle<>> tasks(sync_work::contenders);
    for (auto& task : tasks) task = heddle::spawn(workers, contend(lock, total, each));
    for (auto& task : tasks) task.get();
    expect(total == each * sync_work::contenders, "no increment is lost");
  });
}

double pipeline(effort amount, std::size_t threads) {
  const heddle::pool workers{"bench", {.threads = threads}};
  const std::size_t items = sync_work::pipeline_items(amount);
  const std::uint64_t expected = sync_work::pipeline_digest(items);
  return warm_nanoseconds_each(items, [&] {
    std::uint64_t digest = 0;
    const auto stages = heddle::pipeline::from(numbers(items))
                            .map("scramble", sync_work::scramble, {.concurrency = threads})
                            .for_each("fold", [&](std::uint64_t item) { digest = sync_work::fold(digest, item); });
    heddle::block_on(workers, stages.run());
    expect(digest == expected, "every item arrives once, in order");
  });
}

}  // namespace bench::heddle_sync
