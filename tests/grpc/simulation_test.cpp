#include <heddle/sim.hpp>

#include "grpc/rpc_fixture.hpp"

namespace heddle::testing {
namespace {

using rpc_simulation = rpc_test;

TEST_F(rpc_simulation, refuses_servers_and_clients_by_name) {
  on_square();
  start();
  const auto channel = channel_to(server->port());
  const auto refuses = [](const std::function<void()>& use) {
    sim::run(1, [&] { EXPECT_THAT(use, throws_with<std::logic_error>("gRPC cannot be simulated")); });
  };
  refuses([] { const rpc_server simulated{{}}; });
  refuses([&] { const rpc_client simulated{channel}; });
  refuses([&] { static_cast<void>(client->call<square>(number(1))); });
  refuses([&] { static_cast<void>(client->open<sum>()); });
}

}  // namespace
}  // namespace heddle::testing
