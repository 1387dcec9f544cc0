#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <ctime>
#include <functional>
#include <vector>

namespace bench {

using wall_clock = std::chrono::steady_clock;

/// Throws unless `holds`. `expectation` says what should have been so.
void expect(bool holds, const char* expectation);

/// Returns the result of a system call, or throws `errno` if it is negative.
int checked(int result, const char* call);

double nanoseconds_each(std::chrono::nanoseconds total, std::size_t operations);

/// Runs `work`, which does `operations` things, once to warm up and once more against the clock.
double warm_nanoseconds_each(std::size_t operations, const std::function<void()>& work);

/// The delay that `per_mille` thousandths of the others do not exceed.
double microseconds_at(std::size_t per_mille, std::vector<std::chrono::nanoseconds> delays);
double p99_microseconds(std::vector<std::chrono::nanoseconds> delays);

/// Reads a CPU-time clock, which is exact.
std::chrono::nanoseconds cpu_time(clockid_t clock);

/// The user time of this process. The kernel may tell it from system time only by sampling at each tick.
std::chrono::nanoseconds user_time();

std::size_t resident_bytes();

/// A forked process that runs one function. It is killed when this object, or the thread that made it, ends.
class child_process {
 public:
  explicit child_process(const std::function<void()>& body);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process();

  /// Waits for the end, and throws unless the function returned.
  void join();

 private:
  pid_t id_;
};

/// Zeroed memory that stays shared with child processes, and is never released.
void* shared_memory(std::size_t size);

}  // namespace bench
