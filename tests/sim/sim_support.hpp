#pragma once

#include <cstdlib>
#include <string>
#include <system_error>

#include <heddle/sim.hpp>

#include "support/streams.hpp"
#include "support/support.hpp"

namespace heddle::testing {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Explores `work` on a loop of its own.
inline void explore_task(std::uint64_t seeds, task<> (*work)(), const sim::options& chosen = {}) {
  sim::explore(seeds, [work] { block_on(loop{"io"}, work()); }, chosen);
}

/// For tests that run while no other thread reads the environment.
class scoped_variable {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe)
  scoped_variable(const char* name, const std::string& value) : name_{name} { ::setenv(name, value.c_str(), 1); }
  scoped_variable(const scoped_variable&) = delete;
  ~scoped_variable() { ::unsetenv(name_); }
  // NOLINTEND(concurrency-mt-unsafe)

 private:
  const char* name_;
};

/// Has each death test start the program afresh, and so with no thread and nothing read from the environment.
inline void start_death_tests_afresh() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

}  // namespace heddle::testing
