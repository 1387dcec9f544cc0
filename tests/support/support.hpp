#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <heddle/heddle.hpp>

namespace heddle::testing {

using namespace std::chrono_literals;

/// A wait that only cancellation ends.
inline constexpr auto forever = std::chrono::hours::max();

struct test_error : std::runtime_error {
  explicit test_error(const std::string& message = "test error") : runtime_error{message} {}
};

/// Polls until `condition` holds. False if it has not after a minute.
template <class Condition>
[[nodiscard]] bool eventually(Condition condition) {
  const auto deadline = clock::now() + 60s;
  while (!condition()) {
    if (clock::now() > deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

inline void compute_for(clock::duration length) {
  for (const auto until = clock::now() + length; clock::now() < until;) {
  }
}

/// Returns once all that this thread has posted to a loop at normal priority has run.
inline void flush(const executor& where) {
  block_on(where, [] {}, {.name = "test.flush"});
}

/// Returns once a loop has nothing queued, so that each of its tasks has ended or is waiting. A `flush` may overtake a
/// task on its way to a wait, since any await gives way if the thread was kept from running.
inline void quiesce(const executor& where) {
  const auto has_nothing_queued = [&] { return where.stats().queue_depth == 0; };
  EXPECT_TRUE(eventually([&] { return block_on(where, has_nothing_queued, {.name = "test.quiesce"}); }));
}

/// Occupies one thread of an executor from construction until `release` or destruction.
class blocker {
 public:
  explicit blocker(const executor& where, label name = "test.blocker") {
    std::promise<void> entered;
    auto has_entered = entered.get_future();
    where.post(name, [entered = std::move(entered), released = released_.get_future()]() mutable {
      entered.set_value();
      released.wait();
    });
    has_entered.wait();
  }

  void release() { released_ = {}; }

 private:
  std::promise<void> released_;
};

inline std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    return thrown.what();
  }
}

/// Collects what goes to `on_error`, as "executor/handler: message".
class error_log {
 public:
  [[nodiscard]] std::vector<std::string> entries() const {
    const std::scoped_lock lock{mutex_};
    return entries_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> entries_;
  subscription subscription_ = on_error([this](const failure& event) {
    const std::scoped_lock lock{mutex_};
    entries_.push_back(event.executor + "/" + event.handler + ": " + message_of(event.error));
  });
};

/// Counts up when it is destroyed.
class on_exit {
 public:
  explicit on_exit(std::atomic<int>& count) noexcept : count_{&count} {}
  on_exit(on_exit&& other) noexcept : count_{std::exchange(other.count_, nullptr)} {}
  ~on_exit() {
    if (count_ != nullptr) ++*count_;
  }

 private:
  std::atomic<int>* count_;
};

inline task<int> ready(int value) { co_return value; }

inline task<int> after(time_span delay, int value) {
  co_await sleep_for(delay);
  co_return value;
}

inline task<int> fail_after(time_span delay, std::string message = "test error") {
  co_await sleep_for(delay);
  throw test_error{message};
}

/// Waits until it is cancelled, and counts up as it unwinds.
inline task<int> hang(std::atomic<int>& unwound) {
  const on_exit note{unwound};
  co_await sleep_for(forever);
  co_return -1;
}

template <class Error>
auto throws_with(const std::string& text) {
  return ::testing::ThrowsMessage<Error>(::testing::HasSubstr(text));
}

}  // namespace heddle::testing
