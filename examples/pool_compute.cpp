// Parallel computing on a pool: tasks that fork, plain functions that fork, work sent from a loop, and live tuning.
#include <heddle/heddle.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <print>
#include <span>
#include <utility>
#include <vector>

namespace {

// snippet: tasks
heddle::task<std::int64_t> sum(std::span<const int> values) {
  if (values.size() <= 1024) co_return std::reduce(values.begin(), values.end(), std::int64_t{0});
  const std::size_t half = values.size() / 2;
  const auto [left, right] = co_await heddle::when_all(sum(values.first(half)), sum(values.subspan(half)));
  co_return left + right;
}
// end snippet

// snippet: join
void quick_sort(std::span<int> values) {
  if (values.size() <= 1024) {
    std::ranges::sort(values);
    return;
  }
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::nth_element(values.begin(), middle, values.end());
  heddle::join([=] { quick_sort({values.begin(), middle}); }, [=] { quick_sort({middle, values.end()}); });
}
// end snippet

// snippet: on
heddle::task<std::vector<int>> sorted(heddle::executor cpu, std::vector<int> values) {
  auto sort = [values = std::move(values)]() mutable {
    quick_sort(values);
    return std::move(values);
  };
  co_return co_await heddle::on(cpu, std::move(sort));  // The caller's loop serves others meanwhile.
}
// end snippet

bool tuning_loses_nothing() {
  std::atomic<int> done = 0;
  // snippet: tuning
  heddle::pool cpu{"cpu", {.threads = 4}};
  for (int i = 0; i < 1000; ++i) cpu.post([&done] { ++done; });
  cpu.resize(1);            // The three that leave pass on their queues.
  cpu.set_max_queued(100);  // From now on `try_post` refuses, and `on` waits, beyond this.
  cpu.stop();
  // end snippet
  return done == 1000;
}

}  // namespace

int main() {
  // snippet: start
  heddle::pool cpu{"cpu"};  // One thread for each CPU that the process may use.
  // end snippet
  heddle::loop io{"io"};

  // snippet: parallel_for
  std::vector<int> values(20'000);
  heddle::block_on(cpu, [&] { heddle::parallel_for(0, 20'000, [&](int i) { values[i] = 20'000 - i; }); });
  // end snippet

  values = heddle::block_on(io, sorted(cpu, std::move(values)));
  const std::int64_t total = heddle::block_on(cpu, sum(values));
  std::println("{} to {} add up to {}, with {} steals", values.front(), values.back(), total, cpu.stats().steals);
  return std::ranges::is_sorted(values) && total == 200'010'000 && tuning_loses_nothing() ? 0 : 1;
}
