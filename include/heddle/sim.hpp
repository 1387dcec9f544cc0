#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <heddle/core/clock.hpp>
#include <heddle/core/executor.hpp>
#include <heddle/core/task.hpp>

namespace testing {
class UnitTest;  // GoogleTest's, if the program has it.
}

// Deterministic simulation: every executor on the calling thread, in virtual time, in an order drawn from a seed.
namespace heddle::sim {

struct network_options {
  /// Each packet takes a random time in this range. Those of one connection stay in order.
  time_span least_latency = std::chrono::microseconds{50};
  time_span most_latency = std::chrono::microseconds{500};
  /// The chance that a read or a write moves fewer bytes than it could.
  double short_transfer_chance = 0.25;
  /// The chance that a write resets its connection instead.
  double reset_chance = 0;
};

struct options {
  /// What `available_cpus` gives, and so the size of a default pool.
  std::size_t cpus = 4;
  /// Threads are now and then held up for as long as this, as if by the system.
  time_span jitter = std::chrono::microseconds{250};
  /// Also switches threads just after a post or a spawn. That finds more, but hangs if the poster holds a `std::mutex`
  /// that another thread then wants.
  bool switch_after_posts = false;
  /// A run fails once it has taken this many steps, or this much virtual time. A job is two steps, and an await one.
  std::uint64_t max_steps = 20'000'000;
  time_span time_limit = clock::duration::max();
  network_options network{};
};

/// A run failed. The message says why, and how to replay it.
class run_failed : public std::runtime_error {
 public:
  run_failed(std::uint64_t seed, const std::string& message, std::exception_ptr cause = nullptr)
      : runtime_error{message}, seed_{seed}, cause_{std::move(cause)} {}  // NOLINT(bugprone-throw-keyword-missing)

  [[nodiscard]] std::uint64_t seed() const noexcept { return seed_; }
  /// What the function threw, if that was the failure.
  [[nodiscard]] const std::exception_ptr& cause() const noexcept { return cause_; }

 private:
  std::uint64_t seed_;
  std::exception_ptr cause_;
};

/// Every thread was waiting, with no timer set and no packet on its way. The message holds the task dump.
class deadlock : public run_failed {
 public:
  using run_failed::run_failed;
};

namespace detail {

struct test_status {
  std::string name;
  int failures = 0;
};

void run(std::uint64_t seed, const std::function<void()>& fn, const options& chosen);
void explore(std::uint64_t seeds, const std::function<void()>& fn, const options& chosen, test_status (*status)());

/// GoogleTest's running test, if the file that calls `explore` has included GoogleTest.
template <class Caller, class Tests = ::testing::UnitTest>
test_status current_test() {
  test_status status;
  if constexpr (requires { Tests::GetInstance(); }) {
    if (const auto* test = Tests::GetInstance()->current_test_info()) {
      status.name.append(test->test_suite_name()).append(".").append(test->name());
      for (int part = 0; part < test->result()->total_part_count(); ++part) {
        status.failures += test->result()->GetTestPartResult(part).failed() ? 1 : 0;
      }
    }
  }
  return status;
}

template <class>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<task<T>> = true;

}  // namespace detail

/// Calls `fn` as the main thread of a simulation, and gives what it returns or throws. Executors that it leaves running
/// are stopped. Throws `deadlock`, or `run_failed` at a limit. Any thread that is not itself simulated.
template <class Fn>
auto run(std::uint64_t seed, Fn&& fn, const options& chosen = {}) {
  using result = std::decay_t<std::invoke_result_t<Fn&>>;
  static_assert(!detail::is_task<result>, "sim::run takes a plain function: make a loop in it, and block_on the task");
  if constexpr (std::is_void_v<result>) {
    detail::run(seed, [&] { fn(); }, chosen);
  } else {
    std::optional<result> made;
    detail::run(seed, [&] { made.emplace(fn()); }, chosen);
    return std::move(*made);
  }
}

/// Runs `fn` with the seeds from 1 to `seeds`, or only with HEDDLE_SEED if that is set. At the first run that throws,
/// deadlocks or fails a GoogleTest check, it prints how to replay that and throws `run_failed`.
template <class Fn>
void explore(std::uint64_t seeds, Fn&& fn, const options& chosen = {}) {
  static_assert(std::is_void_v<std::invoke_result_t<Fn&>>,
                "sim::explore takes a plain function that returns nothing, and fails by throwing or by a test's check");
  detail::explore(seeds, [&] { fn(); }, chosen, &detail::current_test<Fn>);
}

/// Whether the caller is inside a simulation.
[[nodiscard]] bool is_active() noexcept;

/// Keeps the calling thread busy for this much virtual time, while the others go on. Even for no time, it lets them
/// run. Outside a simulation it does nothing. Hold no `std::mutex` across it.
void work(time_span length) noexcept;

// The rest may be called from any thread of a simulation, and throws `std::logic_error` outside one.

[[nodiscard]] std::uint64_t seed();

/// A number from 0 to `bound` - 1, drawn from the seed.
[[nodiscard]] std::uint64_t random(std::uint64_t bound);

/// A plain thread inside the simulation, in place of `std::jthread`. An exception that leaves it fails the run,
/// even after the run's function has returned.
class [[nodiscard("dropping a thread waits for it at once")]] thread {
 public:
  template <class Fn>
    requires std::is_invocable_v<Fn&>
  explicit thread(Fn fn) {
    start([shared = std::make_shared<Fn>(std::move(fn))] { (*shared)(); });
  }
  thread(thread&&) noexcept = default;
  ~thread() { join(); }

  void join() noexcept;

 private:
  void start(std::function<void()> fn);

  std::shared_ptr<void> ended_;
};

/// Connections made by tasks on `where` come from `host`, such as "10.0.0.2", instead of from loopback.
void set_host(const executor& where, std::string_view host);

/// While one lives, no packet passes between its two sides, each of which is "host", "host:port" or "*". Packets are
/// held, and arrive when it ends, unless their sender has timed out by then.
class [[nodiscard("the partition heals as soon as this is dropped")]] partition {
 public:
  explicit partition(std::string_view one, std::string_view other = "*");
  partition(partition&& other) noexcept : simulation_{std::exchange(other.simulation_, 0)}, id_{other.id_} {}
  ~partition() { heal(); }

  void heal() noexcept;

 private:
  std::uint64_t simulation_;
  std::uint64_t id_;
};

/// Resets both ends of every connection between two sides, named as for `partition`. Returns how many there were.
std::size_t reset_connections(std::string_view one, std::string_view other = "*");

}  // namespace heddle::sim
