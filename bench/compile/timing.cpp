#include "compile/timing.hpp"

#include <unistd.h>

#include "harness/measure.hpp"

namespace bench {

sampler compile_time_of(const std::string& file) {
  return [source = BENCH_SOURCE_ROOT "/bench/compile/" + file](effort) {
    const auto start = wall_clock::now();
    child_process{[&] {
      checked(execl(BENCH_COMPILER, BENCH_COMPILER, "-std=c++20", "-O2", "-DNDEBUG", "-I" BENCH_SOURCE_ROOT "/include",
                    "-idirafter", BENCH_BOOST_INCLUDE, "-c", source.c_str(), "-o", "/dev/null", nullptr),
              BENCH_COMPILER);
    }}.join();
    return std::chrono::duration<double, std::milli>{wall_clock::now() - start}.count();
  };
}

}  // namespace bench
