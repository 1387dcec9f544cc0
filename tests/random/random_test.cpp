#include <gtest/gtest.h>

#include "random/program.hpp"

namespace heddle::random_programs {
namespace {

TEST(random_programs, keep_the_guarantees_on_real_threads) {
  for_each_seed(setting("HEDDLE_FIRST_PROGRAM", 1), setting("HEDDLE_PROGRAMS", 100), run_program);
}

TEST(random_programs, keep_the_guarantees_on_executors_that_last) {
  const std::uint64_t first = setting("HEDDLE_FIRST_PROGRAM", 501);
  lasting_executors executors{first};
  for_each_seed(first, setting("HEDDLE_PROGRAMS", 50), [&](std::uint64_t seed) { executors.run_program(seed); });
}

}  // namespace
}  // namespace heddle::random_programs
