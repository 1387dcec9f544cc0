#pragma once

#include <utility>

#include "support/support.hpp"

namespace heddle::testing {

/// A loop and a pool, and a log of what they report.
class executors_fixture : public ::testing::Test {
 protected:
  template <class Work>
  auto run(Work&& work) {
    return block_on(where, std::forward<Work>(work));
  }

  /// Starts `work`, and returns once `has_begun()`.
  template <class Work, class Condition>
  auto begin_until(Work&& work, Condition has_begun) {
    auto handle = spawn(where, std::forward<Work>(work));
    EXPECT_TRUE(eventually(has_begun));
    return handle;
  }

  error_log errors;
  loop io{"io"};
  pool cpu{"cpu", {.threads = 3}};
  executor where = io;
};

}  // namespace heddle::testing
