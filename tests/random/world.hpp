#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/heddle.hpp>

#include "random/dice.hpp"

namespace heddle::random_programs {

/// The checks' own atomics order nothing, so that they hide no race from ThreadSanitizer.
inline constexpr auto unordered = std::memory_order_relaxed;

/// Things that must happen exactly once, or never: a handler's run, a message's arrival, an error's delivery.
class ledger {
 public:
  using entry = std::size_t;

  /// Beyond `capacity`, entries share accounts. What is owed on one stays owed.
  entry open(const char* subject) {
    const entry next = opened_.fetch_add(1, unordered) % capacity;
    accounts_.at(next).subject.store(subject, unordered);
    return next;
  }
  void promise(entry account) { accounts_.at(account).owed.fetch_add(1, unordered); }
  void deliver(entry account) { accounts_.at(account).owed.fetch_sub(1, unordered); }

  /// Once all has ended.
  [[nodiscard]] std::vector<std::string> imbalances() const;

 private:
  static constexpr entry capacity = 1024;

  struct balance {
    std::atomic<const char*> subject{nullptr};
    std::atomic<int> owed{0};
  };

  std::atomic<entry> opened_{0};
  std::vector<balance> accounts_ = std::vector<balance>(capacity);
};

/// The only failure that a program makes on purpose.
struct planned_failure : std::exception {
  explicit planned_failure(ledger::entry account) noexcept : entry{account} {}
  ledger::entry entry;
};

/// What the tasks of one program share.
class world {
 public:
  static constexpr std::size_t loop_count = 2;
  static constexpr std::size_t executor_count = loop_count + 2;
  static constexpr std::size_t semaphore_units = 3;

  /// The executors are named after the seed, so that it shows in dumps and in sanitizers' reports.
  world(std::uint64_t seed, dice luck);

  /// Loops come first.
  [[nodiscard]] executor_owner& executor_at(std::size_t index) const { return *executors_.at(index); }
  void request_stop(std::size_t index);
  void resize(dice& luck);

  /// Takes an exception that has reached the end of its way.
  void receive(const std::exception_ptr& error);
  void fail(std::string_view complaint, std::source_location site = std::source_location::current()) const;

  /// Stops every executor, in any order.
  void stop(dice& luck);
  /// After that: checks that nothing was lost, repeated or left locked.
  void audit();

  bool may_stop_early = true;
  ledger book;
  std::atomic<int> strays{0};  ///< Live steps that no other waits for.
  std::array<channel_ends<std::unique_ptr<ledger::entry>>, 2> channels;

  std::array<mutex, 2> mutexes;
  std::array<int, 2> mutex_holders{};
  shared_mutex table;
  int table_writers = 0;
  std::atomic<int> table_readers{0};
  semaphore stock{semaphore_units};
  std::atomic<int> units_taken{0};

  /// Each is written only on its loop, with no other protection.
  std::array<std::uint64_t, loop_count> turns{};

 private:
  std::uint64_t seed_;
  std::atomic<bool> has_stopped_any_{false};
  subscription errors_ = on_error([this](const failure& event) { receive(event.error); });
  loop_pool loops_;
  pool cpu_;
  blocking_pool threads_;
  std::array<executor_owner*, executor_count> executors_{&loops_[0], &loops_[1], &cpu_, &threads_};
};

}  // namespace heddle::random_programs
