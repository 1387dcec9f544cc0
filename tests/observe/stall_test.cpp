#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include <fmt/ranges.h>

#include "core/observers.hpp"
#include "observe/stall_reporter.hpp"
#include "support/forked_child.hpp"
#include "support/support.hpp"

// Outside any namespace and never inlined, so that a backtrace has these names whatever the build.
[[gnu::noinline]] void spin_until_released(const std::atomic<bool>& is_released) {
  while (!is_released) {
  }
}

[[gnu::noinline]] long read_a_byte(int descriptor) {
  std::array<char, 4096> buffer;  // Left as it is, with the remains of earlier calls to mislead an unwinder.
  const long count = ::read(descriptor, buffer.data(), 1);
  return count == 1 ? buffer[0] : -errno;
}

[[gnu::noinline]] long ask_for_a_byte(int descriptor) { return 2 * read_a_byte(descriptor) / 2 + ::close(descriptor); }

namespace heddle::testing {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

class stalls : public ::testing::Test {
 protected:
  stalls() { set_stall_threshold(20ms); }
  ~stalls() override { set_stall_threshold(100ms); }

  std::vector<stall> reports_of(const std::string& handler) {
    const std::scoped_lock lock{mutex_};
    std::vector<stall> found = reports_;
    std::erase_if(found, [&](const stall& report) { return report.handler != handler; });
    return found;
  }

  /// Has the watchdog look only once a thread of `where` is in the system call. Before that, keep the threshold high.
  stall report_once_blocked(const executor& where, const std::string& handler, long system_call) {
    const auto is_blocked = [&](const thread_stats& thread) {
      const auto state = detail::blocked_thread_state::of(thread.id);
      return thread.running == handler && state && state->system_call == system_call;
    };
    EXPECT_TRUE(eventually([&] { return std::ranges::any_of(where.stats().per_thread, is_blocked); }));
    set_stall_threshold(5ms);
    return report_of(handler);
  }

  stall report_of(const std::string& handler) {
    EXPECT_TRUE(eventually([&] { return !reports_of(handler).empty(); }));
    return reports_of(handler).at(0);
  }

 private:
  std::mutex mutex_;
  std::vector<stall> reports_;
  subscription subscription_ = on_stall([this](const stall& report) {
    const std::scoped_lock lock{mutex_};
    reports_.push_back(report);
  });
};

TEST_F(stalls, a_computing_handler_is_reported_with_its_backtrace_while_it_runs) {
  set_stall_threshold(forever);
  std::atomic<bool> has_begun = false;
  std::atomic<bool> is_released = false;
  loop io{"io"};
  io.post("crunch", [&] {
    has_begun = true;
    spin_until_released(is_released);
  });
  EXPECT_TRUE(eventually([&] { return has_begun.load(); }));
  set_stall_threshold(20ms);
  const stall report = report_of("crunch");
  const executor_stats stats = io.stats();
  is_released = true;

  EXPECT_EQ(report.executor, "io");
  EXPECT_GE(report.elapsed, 20ms);
  EXPECT_THAT(report.cause, AnyOf(stall_cause::computing, stall_cause::starved));
  EXPECT_EQ(report.system_call, "");
  EXPECT_THAT(report.frames, Contains(StartsWith("spin_until_released(")));
  EXPECT_TRUE(stats.is_stuck);
  EXPECT_EQ(stats.per_thread.at(0).running, "crunch");
  EXPECT_EQ(stats.per_thread.at(0).id, report.thread_id);
  EXPECT_TRUE(eventually([&] { return !io.stats().is_stuck; }));
  EXPECT_EQ(reports_of("crunch").size(), 1);
  EXPECT_THAT(recent_stalls(), Contains(::testing::Field(&stall::handler, "crunch")));
}

TEST_F(stalls, a_blocking_read_in_a_task_is_named_and_not_interrupted) {
  set_stall_threshold(forever);
  loop io{"io"};
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
  auto reader = spawn(io, [&]() -> task<long> { co_return ask_for_a_byte(ends[0]); }, {.name = "reader"});
  const stall report = report_once_blocked(io, "reader", SYS_read);
  EXPECT_EQ(::write(ends[1], "x", 1), 1);
  EXPECT_EQ(reader.get(), 'x');
  ::close(ends[1]);
  EXPECT_EQ(report.system_call, "read");
  EXPECT_THAT(report.advice, HasSubstr("heddle::blocking"));
  const std::string& trace = report.backtrace;
  EXPECT_THAT(trace, ContainsRegex("read_a_byte\\(int\\)[^\n]*\nask_for_a_byte\\(int\\)"));
#ifndef NDEBUG  // The release presets have no debug information.
  EXPECT_THAT(trace, ContainsRegex("read_a_byte\\(int\\) at [^\n]*stall_test.cpp:[1-9]"));
#endif
}

TEST_F(stalls, a_contended_std_mutex_on_a_pool_is_named) {
  std::mutex shared;
  pool cpu{"cpu", {.threads = 2}};
  set_stall_threshold(forever);
  std::unique_lock held{shared};
  auto locker = spawn(cpu, [&] { const std::scoped_lock lock{shared}; }, {.name = "locker"});
  const stall report = report_once_blocked(cpu, "locker", SYS_futex);
  held.unlock();
  locker.get();
  EXPECT_EQ(report.system_call, "futex");
  EXPECT_THAT(to_string(report), ContainsRegex("\"locker\" has held \"cpu\" .*blocked in futex.*heddle::mutex"));
}

TEST_F(stalls, sampling_never_makes_a_system_call_fail) {
  set_stall_threshold(1ms);
  loop io{"io"};
  int interruptions = 0;
  while (io.stats().stalls < 30) {
    block_on(io, [&] {
      for (int i = 0; i < 60; ++i) {
        compute_for(100us);
        const timespec moment{0, 1000};
        interruptions += ::nanosleep(&moment, nullptr) != 0 ? 1 : 0;
      }
    });
  }
  EXPECT_EQ(interruptions, 0);
}

TEST_F(stalls, a_pool_is_stuck_only_when_every_worker_is) {
  pool cpu{"cpu", {.threads = 2}};
  const blocker first{cpu};
  blocker second{cpu};
  EXPECT_TRUE(eventually([&] { return cpu.stats().is_stuck; }));
  EXPECT_GE(cpu.stats().stalls, 2);
  second.release();
  EXPECT_TRUE(eventually([&] { return !cpu.stats().is_stuck; }));
}

TEST_F(stalls, blocking_pools_are_exempt) {
  blocking_pool disk{"disk"};
  loop io{"io"};
  const blocker slow{disk, "exempt"};
  const blocker witness{io, "witness"};
  report_of("witness");
  EXPECT_THAT(reports_of("exempt"), IsEmpty());
  EXPECT_EQ(disk.stats().stalls, 0);
}

TEST_F(stalls, the_threshold_applies_to_a_run_under_way) {
  set_stall_threshold(forever);
  loop io{"io"};
  const blocker slow{io, "slow"};
  std::this_thread::sleep_for(150ms);
  EXPECT_EQ(io.stats().stalls, 0);
  set_stall_threshold(5ms);
  EXPECT_EQ(stall_threshold(), 5ms);
  EXPECT_EQ(report_of("slow").executor, "io");
  EXPECT_THAT([] { set_stall_threshold(0ms); }, throws_with<std::invalid_argument>("at least 1ms"));
}

TEST_F(stalls, a_long_run_is_found_among_dense_untimed_ones) {
  loop io{"io"};
  std::atomic<bool> is_released = false;
  std::function<void(int)> step = [&](int left) {
    if (left == 0) return spin_until_released(is_released);
    io.post("dense", [&step, left] { step(left - 1); });
  };
  step(200'000);
  EXPECT_TRUE(eventually([&] { return io.stats().handler("dense").count == 200'000 && io.stats().is_stuck; }));
  EXPECT_EQ(report_of("dense").executor, "io");
  is_released = true;
  io.stop();
}

TEST_F(stalls, a_callback_that_hangs_does_not_blind_the_watchdog) {
  std::promise<void> release;
  std::atomic<bool> is_hanging = false;
  const auto hanging = on_stall([&, released = release.get_future().share()](const stall&) {
    is_hanging = true;
    released.wait();
  });
  loop first{"first"};
  loop second{"second"};
  const blocker one{first};
  EXPECT_TRUE(eventually([&] { return is_hanging.load(); }));
  const blocker two{second};
  EXPECT_TRUE(eventually([&] { return second.stats().is_stuck; }));
  release.set_value();
}

TEST_F(stalls, the_watchdog_sleeps_while_all_is_idle_and_wakes_for_a_stall) {
  loop io{"io"};
  flush(io);
  EXPECT_TRUE(eventually([] { return detail::watchdog::drowsiness.load() == 2; }));
  const blocker late{io, "late"};
  EXPECT_EQ(report_of("late").executor, "io");
}

TEST_F(stalls, a_program_that_takes_every_signal_keeps_them_and_still_gets_reports) {
  set_stall_threshold(forever);  // A sample that was already asked for would go to the new handler.
  static std::atomic<int> received = 0;
  std::atomic<bool> is_released = false;
  loop io{"io"};
  flush(io);
  std::map<int, struct sigaction> before;
  struct sigaction own{};
  own.sa_handler = [](int) { ++received; };
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) ::sigaction(signal, &own, &before[signal]);
  set_stall_threshold(20ms);
  io.post("crunch", [&] { spin_until_released(is_released); });
  EXPECT_EQ(report_of("crunch").executor, "io");
  is_released = true;
  for (const auto& [signal, action] : before) ::sigaction(signal, &action, nullptr);
  EXPECT_EQ(received, 0);
}

// ThreadSanitizer lets no child of a threaded process start threads.
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if !defined(__SANITIZE_THREAD__) && !__has_feature(thread_sanitizer)
TEST(stalls_across_fork, a_child_has_a_watchdog_of_its_own_that_writes_to_standard_error) {
  const loop inherited{"inherited"};
  const auto child = [] {
    ::testing::internal::CaptureStderr();
    loop io{"child"};
    const blocker slow{io, "two\nlines"};
    const bool has_written = eventually([] {
      std::ifstream written{"/proc/self/fd/2"};
      std::string line;
      while (std::getline(written, line) && !line.starts_with(R"(heddle: "two\nlines" has held "child")")) {
      }
      return !written.fail();
    });
    ::testing::internal::GetCapturedStderr();
    return has_written ? 0 : 1;
  };
  EXPECT_EQ(status_of_child(child), 0);
}

TEST(stalls_across_fork, a_process_that_was_suspended_as_a_whole_has_not_stalled) {
  const auto child = [] {
    set_stall_threshold(1s);
    loop io{"io"};
    const auto suspend = [] {
      const auto began = clock::now();
      std::this_thread::sleep_for(20ms);
      const auto stopped = clock::now();
      ::kill(::getpid(), SIGSTOP);
      std::this_thread::sleep_for(100ms);
      const auto continued = clock::now();
      return (stopped - began) + (continued - stopped - 1500ms);
    };
    // On a loaded machine the run may really have been long.
    const bool was_short = block_on(io, suspend) < 500ms;
    return was_short ? static_cast<int>(io.stats().stalls) : 0;
  };
  const auto resume_later = [](pid_t id) {
    ::waitpid(id, nullptr, WUNTRACED);
    std::this_thread::sleep_for(1500ms);
    ::kill(id, SIGCONT);
  };
  EXPECT_EQ(status_of_child(child, resume_later), 0);
}
#endif

TEST(stall_ration, standard_error_gets_five_a_minute_and_one_for_each_handler) {
  detail::stall_ration ration;
  const auto text_for = [&](int handler, clock::duration time) {
    stall report;
    report.handler = std::to_string(handler);
    return ration.text_for(report, clock::time_point{time});
  };
  EXPECT_THAT(text_for(0, 0s), HasSubstr("\"0\" has held"));
  EXPECT_EQ(text_for(0, 59s), "");
  EXPECT_THAT(text_for(1, 59s), HasSubstr("left out since the last report: 1"));
  for (int handler = 2; handler < 5; ++handler) EXPECT_THAT(text_for(handler, 59s), Not(IsEmpty()));
  EXPECT_EQ(text_for(5, 59s), "");
  EXPECT_THAT(text_for(0, 60s), HasSubstr("left out since the last report: 1"));
}

}  // namespace
}  // namespace heddle::testing
