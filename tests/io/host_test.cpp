// How I/O gets along with the process around it: signals, and kernels that refuse io_uring.

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <functional>
#include <optional>

#include "io/io_fixture.hpp"
#include "support/forked_child.hpp"
#include "support/sandbox.hpp"

namespace heddle::io_tests {
namespace {

using heddle::testing::refuse;

class Signals : public io_fixture {
 protected:
  int next(signal_set& set) { return block_on(io, set.next()); }
  bool has_none(signal_set& set) { return !block_on(io, as_result(with_timeout(5ms, set.next()))); }
};

TEST_F(Signals, AreLatchedFromConstruction) {
  signal_set set{SIGUSR1, SIGUSR2, SIGUSR1};
  for (const int signal : {SIGUSR1, SIGUSR1, SIGUSR2}) ::raise(signal);
  EXPECT_THAT((std::array{next(set), next(set), next(set)}),
              ::testing::UnorderedElementsAre(SIGUSR1, SIGUSR1, SIGUSR2));
  EXPECT_TRUE(has_none(set));
  signal_set later{SIGUSR1};
  EXPECT_TRUE(has_none(later));
}

TEST_F(Signals, ReachEverySetThatHoldsThem) {
  signal_set first{SIGTERM, SIGINT};
  signal_set second{SIGTERM};
  signal_set unrelated{SIGHUP};
  const blocking_pool pool{"pool"};
  auto on_loop = start<int>(first.next());
  auto on_pool = spawn(pool, second.next());
  ::kill(::getpid(), SIGTERM);
  EXPECT_EQ(on_loop.get(), SIGTERM);
  EXPECT_EQ(on_pool.get(), SIGTERM);
  EXPECT_TRUE(has_none(unrelated));
}

TEST_F(Signals, ACancelledWaitTakesNothing) {
  signal_set set{SIGUSR1};
  for (int round = 0; round < 100; ++round) {
    auto waiting = start<int>(set.next());
    ::raise(SIGUSR1);
    waiting.cancel();
    try {
      ASSERT_EQ(waiting.get(), SIGUSR1);
    } catch (const task_cancelled&) {
      ASSERT_EQ(next(set), SIGUSR1);
    }
  }
  EXPECT_TRUE(has_none(set));
}

TEST_F(Signals, ArriveEvenIfEveryThreadBlocksThem) {
  sigset_t blocked;
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGUSR2);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  signal_set set{SIGUSR2};
  ::kill(::getpid(), SIGUSR2);
  EXPECT_EQ(next(set), SIGUSR2);
  ::pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

TEST_F(Signals, TheHostsHandlerReturnsAfterTheLastSet) {
  static std::atomic<int> host_calls;
  host_calls = 0;
  const auto before = std::signal(SIGUSR1, [](int) { ++host_calls; });
  std::optional<signal_set> first{signal_set{SIGUSR1}};
  std::optional<signal_set> second{signal_set{SIGUSR1}};
  first.reset();
  ::raise(SIGUSR1);
  EXPECT_EQ(next(*second), SIGUSR1);
  EXPECT_EQ(host_calls, 0);
  second.reset();
  ::raise(SIGUSR1);
  EXPECT_EQ(host_calls, 1);

  first = signal_set{SIGUSR1};
  std::signal(SIGUSR1, SIG_IGN);
  first.reset();
  EXPECT_EQ(std::signal(SIGUSR1, before), SIG_IGN);
}

TEST_F(Signals, AForkedChildStillDiesOfThem) {
#if HEDDLE_SANITIZER(thread)
  GTEST_SKIP() << "ThreadSanitizer runs no signal handler in the child of a process with threads";
#endif
  signal_set set{SIGTERM};
  EXPECT_EQ(status_of_child([] { return ::raise(SIGTERM); }), -SIGTERM);
  EXPECT_TRUE(has_none(set));
}

TEST_F(Signals, ThoseThatCannotBeCaughtAreRefused) {
  for (const int signal : {SIGKILL, SIGSEGV, 0, -1, 1000}) {
    EXPECT_THAT([&] { signal_set({SIGUSR1, signal}); },
                FailsWith(std::errc::invalid_argument, "signal " + std::to_string(signal)));
  }
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment while these tests change it.
class Backend : public ::testing::Test {
 protected:
  Backend() { ::unsetenv(variable); }
  ~Backend() override { ::setenv(variable, setting_.c_str(), 1); }

  static std::string chosen_for(const char* setting) {
    ::setenv(variable, setting, 1);
    return loop{"io"}.stats().backend;
  }

  /// Filters and capabilities belong to a thread and those it starts, so they end with this one.
  static void on_own_thread(const std::function<void()>& body) { std::thread{body}.join(); }

  static void expect_exchange(const loop& reading, const loop& writing) {
    auto [near, far] = unix_stream::pair();
    EXPECT_THROW(block_on(reading, with_timeout(2ms, read_text(near))), timed_out);
    auto reader = spawn(reading, read_text(near));
    block_on(writing, far.write_all("works"));
    EXPECT_EQ(reader.get(), "works");
  }

  static void expect_epoll_because(const loop& io, const std::string& reason) {
    EXPECT_EQ(io.stats().backend, "epoll");
    EXPECT_THAT(io.stats().backend_note, HasSubstr(reason));
    expect_exchange(io, io);
  }

 private:
  static constexpr const char* variable = "HEDDLE_BACKEND";
  std::string setting_ = std::getenv(variable) != nullptr ? std::getenv(variable) : "";
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(Backend, IsChosenByTheEnvironmentInAnySpelling) {
  EXPECT_EQ(chosen_for(" EPoll\n"), "epoll");
  EXPECT_EQ(chosen_for("IO-Uring"), "io_uring");
  EXPECT_THAT([] { chosen_for("kqueue"); }, throws_with<std::invalid_argument>("kqueue"));
}

TEST_F(Backend, EpollTakesOverWhenTheFirstRingIsRefused) {
  on_own_thread([] {
    refuse(SYS_io_uring_setup, EPERM);
    expect_epoll_because(loop{"io"}, "seccomp");
    EXPECT_THROW(loop("insisting", {.backend = backend::io_uring}), std::system_error);
  });
}

TEST_F(Backend, EpollTakesOverWhenARingCannotBeEntered) {
  on_own_thread([] {
    refuse(SYS_io_uring_enter, EPERM);
    expect_epoll_because(loop{"io"}, "io_uring_enter");
  });
}

TEST_F(Backend, EpollTakesOverForALaterRingAlone) {
  on_own_thread([] {
    const loop first{"first"};
    refuse(SYS_io_uring_setup, ENOMEM);
    const loop later{"later"};
    EXPECT_EQ(first.stats().backend, "io_uring");
    expect_epoll_because(later, "memlock");
    expect_exchange(first, later);
    expect_exchange(later, first);
  });
}

TEST_F(Backend, EpollTakesOverWhenTheMemlockLimitIsUsedUp) {
  on_own_thread([] {
    __user_cap_header_struct this_thread{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> no_capabilities{};  // CAP_IPC_LOCK would lift the limit.
    ASSERT_EQ(::syscall(SYS_capset, &this_thread, no_capabilities.data()), 0);
    rlimit usual{};
    ASSERT_EQ(::getrlimit(RLIMIT_MEMLOCK, &usual), 0);
    const rlimit none{0, usual.rlim_max};
    ASSERT_EQ(::setrlimit(RLIMIT_MEMLOCK, &none), 0);
    const loop io{"io"};
    ASSERT_EQ(::setrlimit(RLIMIT_MEMLOCK, &usual), 0);
    if (io.stats().backend == "io_uring") GTEST_SKIP() << "this kernel does not count rings against the limit";
    expect_epoll_because(io, "memlock");
  });
}

TEST_F(Backend, EpollWorksOnKernelsWithoutPreciseTimeouts) {
  on_own_thread([] {
    refuse(SYS_epoll_pwait2, ENOSYS);
    const loop io{"io", {.backend = backend::epoll}};
    expect_exchange(io, io);
  });
}

}  // namespace
}  // namespace heddle::io_tests
