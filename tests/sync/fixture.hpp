#pragma once

#include <string>
#include <utility>

#include "support/executors_fixture.hpp"

namespace heddle::testing {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class two_executors : public executors_fixture {
 protected:
  /// Starts `work` on `io`, and returns once it has run as far as its first wait.
  template <class Work>
  auto begin(Work&& work) {
    const std::uint64_t before = waiting();
    return begin_until(std::forward<Work>(work), [&] { return waiting() > before; });
  }

  /// The waits in progress on primitives named `watched`.
  static std::uint64_t waiting() { return waits_on("test.watched").waiting; }
  static constexpr label watched = "test.watched";

  void TearDown() override { EXPECT_THAT(errors.entries(), IsEmpty()); }
};

}  // namespace heddle::testing
