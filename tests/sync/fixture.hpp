#pragma once

#include <string>
#include <utility>

#include "support/support.hpp"

namespace heddle::testing {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class two_executors : public ::testing::Test {
 protected:
  template <class Work>
  auto run(Work&& work) {
    return block_on(io, std::forward<Work>(work));
  }

  /// Starts `work` on `io`, and returns once it has run as far as its first wait.
  template <class Work>
  auto begin(Work&& work) {
    const std::uint64_t before = waiting();
    auto handle = spawn(io, std::forward<Work>(work));
    EXPECT_TRUE(eventually([&] { return waiting() > before; }));
    return handle;
  }

  /// The waits in progress on primitives named `watched`.
  static std::uint64_t waiting() { return waits_on("test.watched").waiting; }
  static constexpr label watched = "test.watched";

  void TearDown() override { EXPECT_THAT(errors.entries(), IsEmpty()); }

  error_log errors;
  loop io{"io"};
  pool cpu{"cpu", {.threads = 3}};
};

}  // namespace heddle::testing
