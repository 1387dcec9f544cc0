// Short uses of channels, locks, generators and task-locals, and a primitive written from the extension API.

#include <chrono>
#include <cstddef>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;

namespace {

// snippet: channel
heddle::task<> produce(heddle::sender<int> tx) {
  for (int job = 1; job <= 100; ++job) {
    if (!co_await tx.send(job)) break;  // Nobody is receiving any more.
  }
}

heddle::task<int> consume(heddle::receiver<int> rx) {
  int sum = 0;
  while (const auto job = co_await rx.recv()) sum += *job;  // Until the last sender is gone.
  co_return sum;
}

heddle::task<int> share_out() {
  auto [tx, rx] = heddle::channel<int>(16);
  const auto [done, first, second] = co_await heddle::when_all(produce(std::move(tx)), consume(rx), consume(rx));
  co_return first + second;
}
// end snippet

// snippet: select
heddle::task<std::vector<int>> next_jobs(heddle::receiver<int> urgent, heddle::receiver<int> routine) {
  const auto [first, second, is_late] = co_await heddle::when_any(urgent.recv(), routine.recv(), heddle::sleep_for(1s));
  std::vector<int> jobs;
  if (first && *first) jobs.push_back(**first);     // The outer optional: this arm ended. The inner: it was not closed.
  if (second && *second) jobs.push_back(**second);  // Not `else`: both may have been received.
  co_return jobs;
}
// end snippet

// snippet: broadcast
heddle::task<std::size_t> fall_behind() {
  heddle::broadcast<std::string> prices{2, heddle::when_slow::drop_oldest};
  const auto screen = prices.subscribe();
  for (const char* price : {"10", "11", "12"}) co_await prices.send(price);
  const auto update = co_await screen.recv();
  std::cout << **update << ", after missing " << update->missed << '\n';  // 11, after missing 1
  co_return update->missed;
}
// end snippet

// snippet: locks
struct account {
  heddle::mutex lock{"account"};
  heddle::condition_variable deposited;
  int balance = 0;

  heddle::task<> deposit(int amount) {
    const auto guard = co_await lock.lock();
    balance += amount;
    deposited.notify_all();
  }

  heddle::task<> withdraw(int amount) {
    auto guard = co_await lock.lock();
    co_await deposited.wait(guard, [&] { return balance >= amount; });
    balance -= amount;
  }
};
// end snippet

// snippet: generator
heddle::generator<int> countdown(int from) {
  for (int left = from; left > 0; --left) {
    co_await heddle::sleep_for(1ms);
    co_yield left;
  }
}

heddle::task<int> add_up(heddle::generator<int> numbers) {
  int sum = 0;
  while (const auto number = co_await numbers.next()) sum += *number;
  co_return sum;
}
// end snippet

// snippet: local
const heddle::task_local<std::string> request_id;

void log(const char* message) {
  const std::string* const request = request_id.get();
  std::cout << "[task " << heddle::this_task::id() << ", " << (request != nullptr ? *request : "-") << "] " << message
            << '\n';
}

heddle::task<> handle(std::string id) {
  co_await request_id.with(std::move(id), heddle::blocking([] { log("on another thread, for the same request"); }));
}
// end snippet

// snippet: primitive
/// A number that only rises, and that tasks can wait to reach a mark: say, how much of a log is on disk.
class watermark {
 public:
  class [[nodiscard]] reach_operation final : public heddle::waiter {
   public:
    reach_operation(watermark& source, long mark) : source_{source}, mark_{mark} {}

    bool start() noexcept {
      heddle::wait_queue::access waiters{source_.waiters_};
      level_seen_ = source_.level_;
      if (level_seen_ >= mark_) return true;
      waiters.enqueue(*this);
      return false;
    }

    long result() const {
      waiter::result();  // Throws if the watermark was destroyed meanwhile.
      return level_seen_;
    }

   private:
    friend class watermark;
    watermark& source_;
    long mark_;
    long level_seen_ = 0;
  };

  reach_operation reach(long mark) { return {*this, mark}; }

  void raise_by(long amount) {
    heddle::wait_queue::access waiters{waiters_};
    level_ += amount;
    const auto is_reached = [&](const reach_operation& each) { return each.mark_ <= level_; };
    while (auto* const woken = waiters.wake_first<reach_operation>(is_reached)) woken->level_seen_ = level_;
  }

 private:
  long level_ = 0;
  heddle::wait_queue waiters_{"watermark"};  // Last, so that it is destroyed first.
};
// end snippet

heddle::task<bool> demonstrate() {
  const auto urgent = heddle::channel<int>(1);
  const auto routine = heddle::channel<int>(1);
  co_await routine.tx.send(7);
  const std::vector<int> jobs = co_await next_jobs(urgent.rx, routine.rx);

  account savings;
  co_await heddle::when_all(savings.withdraw(30), savings.deposit(20), savings.deposit(20));
  co_await handle("r-17");

  watermark on_disk;
  const auto [level, raised] = co_await heddle::when_all(on_disk.reach(5), [&] { on_disk.raise_by(8); });

  const int shared = co_await share_out();
  const std::size_t missed = co_await fall_behind();
  const int counted = co_await add_up(countdown(3));
  co_return jobs == std::vector{7} && savings.balance == 10 && level == 8 && shared == 5050 && missed == 1 &&
      counted == 6;
}

}  // namespace

int main() {
  const heddle::loop io{"io"};
  return heddle::block_on(io, demonstrate()) ? 0 : 1;
}
