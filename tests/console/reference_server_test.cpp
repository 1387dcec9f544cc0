#include "client/child_process.hpp"
#include "console/console_fixture.hpp"

namespace heddle::testing {
namespace {

/// What follows `beginning` on the next line that has it, which skips stall reports.
std::string announced(control_plane::child_process& process, std::string_view beginning) {
  for (std::string line = process.read_line(); !line.empty(); line = process.read_line()) {
    if (line.starts_with(beginning)) return line.substr(beginning.size(), line.size() - beginning.size() - 1);
  }
  throw test_error{"the program ended without saying " + std::string{beginning}};
}

TEST(console_of_the_reference_server, counts_a_refused_grpc_call_by_its_status) {
  control_plane::server_process server{{"--console-port", "0", "--grpc-port", "0", "--preload-tasks", "0"}};
  web_client client{std::stoi(announced(server, "dashboard at http://127.0.0.1:"))};
  const std::string address = announced(server, "gRPC on ");
  control_plane::child_process agent{
      {control_plane::server_process::binary(), "--agent", address, "--node-id", std::string(300, 'x')}};
  ASSERT_THAT(agent.wait().output, HasSubstr("longer than the limit"));

  json beats;
  ASSERT_TRUE(eventually([&] {
    const json document = client.get_json("/metrics.json");
    for (const json& row : document["rpcs"]) {
      if (row["method"] == "control_plane.v1.Nodes/Beat") beats = row;
    }
    return beats["ended"].contains("INVALID_ARGUMENT");
  }));
  EXPECT_EQ(beats["side"], "server");
  // On a slow machine the agent may time out and try again, so the count is not exact.
  EXPECT_THAT(client.get("/metrics").body, ::testing::ContainsRegex(R"(/Beat",code="INVALID_ARGUMENT"[}] [1-9])"));
}

}  // namespace
}  // namespace heddle::testing
