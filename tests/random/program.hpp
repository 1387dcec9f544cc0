#pragma once

#include <cstdint>
#include <functional>

#include "random/world.hpp"
#include "support/setting.hpp"

namespace heddle::random_programs {

using testing::setting;

/// Runs the program that `seed` stands for, on executors of its own, and fails the test for each broken guarantee.
void run_program(std::uint64_t seed);

/// Runs one program after another on the same executors, as a server would. The destructor makes the last checks.
class lasting_executors {
 public:
  explicit lasting_executors(std::uint64_t seed);
  ~lasting_executors();

  void run_program(std::uint64_t seed);

 private:
  dice luck_;
  world shared_;
};

/// Calls `run` with `count` seeds from `first` on, or `count` times with HEDDLE_PROGRAM if that is set, until the test
/// has failed. If a call hangs, prints its seed and the live tasks, and aborts.
void for_each_seed(std::uint64_t first, std::uint64_t count, const std::function<void(std::uint64_t)>& run);

}  // namespace heddle::random_programs
