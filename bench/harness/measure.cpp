#include "harness/measure.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace bench {

void expect(bool holds, const char* expectation) {
  if (!holds) throw std::runtime_error{fmt::format("expected that {}", expectation)};
}

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), call};
  return result;
}

double nanoseconds_each(std::chrono::nanoseconds total, std::size_t operations) {
  return static_cast<double>(total.count()) / static_cast<double>(operations);
}

double warm_nanoseconds_each(std::size_t operations, const std::function<void()>& work) {
  work();
  const auto start = wall_clock::now();
  work();
  return nanoseconds_each(wall_clock::now() - start, operations);
}

double microseconds_at(std::size_t per_mille, std::vector<std::chrono::nanoseconds> delays) {
  std::ranges::sort(delays);
  return std::chrono::duration<double, std::micro>{delays[(delays.size() - 1) * per_mille / 1000]}.count();
}

double p99_microseconds(std::vector<std::chrono::nanoseconds> delays) {
  return microseconds_at(990, std::move(delays));
}

std::chrono::nanoseconds cpu_time(clockid_t clock) {
  timespec time{};
  checked(clock_gettime(clock, &time), "clock_gettime");
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::chrono::nanoseconds user_time() {
  rusage usage{};
  checked(getrusage(RUSAGE_SELF, &usage), "getrusage");
  return std::chrono::seconds{usage.ru_utime.tv_sec} + std::chrono::microseconds{usage.ru_utime.tv_usec};
}

std::size_t resident_bytes() {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  expect(resident_pages > 0, "/proc/self/statm can be read");
  return resident_pages * static_cast<std::size_t>(getpagesize());
}

child_process::child_process(const std::function<void()>& body) : id_{checked(fork(), "fork")} {
  if (id_ != 0) return;
  try {
    checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
    body();
    _exit(0);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    _exit(1);
  }
}

child_process::~child_process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void child_process::join() {
  int status = 0;
  checked(waitpid(std::exchange(id_, 0), &status, 0), "waitpid");
  if (status == 0) return;
  if (!WIFSIGNALED(status)) throw std::runtime_error{"a process failed, as told above"};
  if (WTERMSIG(status) == SIGALRM) throw std::runtime_error{"a process ran out of time"};
  throw std::runtime_error{fmt::format("a process was ended by signal {}", WTERMSIG(status))};
}

void* shared_memory(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  checked(memory == MAP_FAILED ? -1 : 0, "mmap");
  return memory;
}

}  // namespace bench
