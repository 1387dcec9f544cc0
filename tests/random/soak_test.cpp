// Runs only under tools/soak.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "random/program.hpp"

namespace heddle::random_programs {
namespace {

std::size_t entries_in(const char* folder) {
  return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator{folder}, {}));
}

std::size_t resident_kib() {
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * static_cast<std::size_t>(::getpagesize()) / 1024;
}

struct gauge {
  const char* name;
  std::size_t (*read)();
  std::size_t slack;  ///< For caches and tables, which are bounded but fill slowly.
};

constexpr auto gauges = std::to_array<gauge>({
    {"heap KiB", [] { return (::mallinfo2().uordblks + ::mallinfo2().hblkhd) / 1024; }, 512},
    {"resident KiB", resident_kib, 8192},
    {"descriptors", [] { return entries_in("/proc/self/fd"); }, 0},
    {"threads", [] { return entries_in("/proc/self/task"); }, 0},
});

class soak : public ::testing::Test {
 protected:
  void SetUp() override {
    if (length_.count() == 0) GTEST_SKIP() << "run tools/soak";
    set_stall_threshold(std::chrono::hours::max());  // The first report would load the debug information.
  }

  /// Fails if a gauge's lowest reading in the last of ten periods is above its highest in the first two.
  void watch(const std::function<void(std::uint64_t)>& run) const {
    constexpr int periods = 10;
    constexpr std::uint64_t batch = 25;
    using readings = std::array<std::size_t, gauges.size()>;
    readings early{};
    readings lowest{};
    std::uint64_t programs = 0;
    for (int period = 0; period < periods && !HasFailure(); ++period) {
      lowest.fill(SIZE_MAX);
      const clock::time_point end = clock::now() + length_ / periods;
      do {
        for_each_seed(first_seed + std::exchange(programs, programs + batch), batch, run);
        for (std::size_t index = 0; index < gauges.size(); ++index) {
          const std::size_t reading = gauges[index].read();
          lowest[index] = std::min(lowest[index], reading);
          if (period < 2) early[index] = std::max(early[index], reading);
        }
      } while (clock::now() < end && !HasFailure());
      fmt::print("{:9} programs", programs);
      for (std::size_t index = 0; index < gauges.size(); ++index)
        fmt::print(", {} {}", lowest[index], gauges[index].name);
      fmt::print("\n");
      static_cast<void>(std::fflush(stdout));
    }
    for (std::size_t index = 0; index < gauges.size(); ++index) {
      EXPECT_LE(lowest[index], early[index] + gauges[index].slack) << gauges[index].name << " grew";
    }
  }

  const std::uint64_t first_seed = setting("HEDDLE_FIRST_PROGRAM", std::random_device{}());

 private:
  std::chrono::milliseconds length_{setting("HEDDLE_SOAK_MS", 0)};
};

TEST_F(soak, nothing_grows_as_executors_come_and_go) { watch(run_program); }

TEST_F(soak, nothing_grows_in_executors_that_last) {
  lasting_executors executors{first_seed};
  watch([&](std::uint64_t seed) { executors.run_program(seed); });
}

}  // namespace
}  // namespace heddle::random_programs
