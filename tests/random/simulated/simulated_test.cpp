#include <gtest/gtest.h>

#include <heddle/sim.hpp>

#include "random/program.hpp"

namespace heddle::random_programs {
namespace {

// The seed gives both the program and the order in which it runs, so a failure here replays exactly.
TEST(random_programs, keep_the_guarantees_in_a_simulation) {
  for_each_seed(setting("HEDDLE_FIRST_PROGRAM", 1001), setting("HEDDLE_PROGRAMS", 100), [](std::uint64_t seed) {
    const sim::options options{.jitter = dice{seed}.moment(), .switch_after_posts = seed % 2 == 0};
    EXPECT_NO_THROW(sim::run(seed, [seed] { run_program(seed); }, options)) << "HEDDLE_PROGRAM=" << seed;
  });
}

}  // namespace
}  // namespace heddle::random_programs
