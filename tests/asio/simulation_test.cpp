#include <heddle/sim.hpp>

#include "asio/asio_fixture.hpp"

namespace heddle::testing {
namespace {

TEST(asio_simulation, is_refused_by_name) {
  sim::run(1, [] {
    const loop io{"io"};
    EXPECT_THAT([&] { static_cast<void>(asio_executor(io)); },
                throws_with<std::logic_error>("Asio cannot be simulated"));
  });
}

}  // namespace
}  // namespace heddle::testing
