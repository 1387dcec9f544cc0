#include <control_plane.grpc.pb.h>
#include <grpcpp/create_channel.h>

#include <csignal>
#include <deque>
#include <heddle/grpc.hpp>

#include "client/child_process.hpp"
#include "client/redis_client.hpp"
#include "support/support.hpp"

namespace control_plane {
namespace {

using namespace std::literals;
using heddle::testing::eventually;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr auto subscribe_method = &v1::Channels::Stub::Subscribe;

/// Runs the real binary, as a server and as agents.
class grpc_port : public testing::Test {
 protected:
  void start(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"--grpc-port", "0", "--shards", "2", "--preload-tasks", "100"});
    server.emplace(std::move(flags));
    const std::string greeting = next_line(*server, "gRPC on ");
    address = greeting.substr(8, greeting.size() - 9);
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    client.emplace(grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  }

  void TearDown() override {
    if (server) stop_server();
  }

  void stop_server() {
    server->signal(SIGTERM);
    const child_process::ending end = server->wait();
    server.reset();
    EXPECT_EQ(end.status, 0) << end.output;
  }

  /// Skips stall reports.
  static std::string next_line(child_process& process, std::string_view beginning) {
    std::string line = process.read_line();
    while (!line.empty() && !line.starts_with(beginning)) line = process.read_line();
    return line;
  }

  std::vector<std::string> agent_command(const std::string& id, const std::string& setting = "UNUSED=") const {
    return {"env", setting, server_process::binary(), "--agent", address, "--node-id", id, "--beat-interval-ms", "50"};
  }

  std::vector<std::string> live_nodes() {
    const v1::NodeList list = heddle::block_on(io, client->call<&v1::Nodes::Stub::List>({}));
    return {list.ids().begin(), list.ids().end()};
  }

  heddle::rpc_stream<subscribe_method> subscribe(const std::string& channel) {
    v1::Subscription wanted;
    wanted.add_channels(channel);
    auto notices = client->open<subscribe_method>(wanted);
    EXPECT_TRUE(next_notice(notices).is_confirmation());
    return notices;
  }
  v1::Notice next_notice(const heddle::rpc_stream<subscribe_method>& notices) {
    return heddle::block_on(io, notices.read()).value_or(v1::Notice{});
  }

  std::optional<server_process> server;
  std::string address;
  std::optional<heddle::rpc_client> client;
  heddle::loop io{"test"};
};

TEST_F(grpc_port, declares_a_killed_agent_dead_and_no_healthy_one_under_slow_queries) {
  start({"--node-timeout-ms", "2000", "--preload-tasks", "100000"});
  const auto deaths = subscribe("nodes");
  std::deque<child_process> agents;
  for (const char* id : {"a", "b", "c", "d"}) agents.emplace_back(agent_command(id));
  for (child_process& agent : agents) ASSERT_THAT(next_line(agent, "node "), HasSubstr("is heard"));

  std::atomic<int> scans{0};
  const auto keep_querying = [&]() -> heddle::task<> {
    v1::TaskQuery query;
    query.set_pattern("*e*e*e*failed");
    for (;; ++scans) co_await client->call<&v1::Tasks::Stub::Query>(query);
  };
  // With several in flight, the task table's lane is never free.
  auto querying = heddle::spawn(io, heddle::when_all(keep_querying(), keep_querying(), keep_querying()));
  ASSERT_TRUE(eventually([&] { return scans > 0; }));

  agents[1].signal(SIGKILL);
  EXPECT_EQ(next_notice(deaths).payload(), "b");
  EXPECT_THAT(live_nodes(), ElementsAre("a", "c", "d"));
  EXPECT_EQ(redis_client{server->port()}.call({"PUBLISH", "nodes", "no other death"}), "1");
  EXPECT_EQ(next_notice(deaths).payload(), "no other death");

  querying.cancel();
  EXPECT_THROW(querying.get(), heddle::task_cancelled);
  agents[0].signal(SIGTERM);
  EXPECT_EQ(agents[0].wait().status, 0);
}

TEST_F(grpc_port, shares_its_modules_with_redis_clients_whatever_bytes_they_store) {
  start({"--node-timeout-ms", "1000000"});
  redis_client redis{server->port()};
  EXPECT_EQ(redis.call({"NODE.BEAT", "caf\xc3\xa9"}), "OK");
  EXPECT_EQ(redis.call({"NODE.BEAT", "\xff"}), "OK");
  EXPECT_THAT(live_nodes(), ElementsAre("caf\xc3\xa9", R"("\xff")"));

  v1::Entry entry;
  entry.set_key("visits");
  EXPECT_EQ(redis.call({"SET", "visits", "41"}), "OK");
  EXPECT_EQ(heddle::block_on(io, client->call<&v1::Keys::Stub::Increment>(entry)).count(), 42);
  EXPECT_EQ(redis.call({"GET", "visits"}), "42");
}

TEST_F(grpc_port, forgets_a_subscriber_that_leaves_and_stops_with_one_that_stays) {
  start({"--drain-timeout-ms", "1000000"});
  const auto staying = subscribe("news");
  subscribe("other").cancel();
  redis_client redis{server->port()};
  EXPECT_TRUE(eventually([&] { return redis.call({"PUBLISH", "other", "x"}) == "0"; }));
  stop_server();
  EXPECT_THAT([&] { next_notice(staying); }, heddle::testing::throws_with<heddle::rpc_error>("UNAVAILABLE"));
}

TEST_F(grpc_port, agent_outlasts_injected_failures_but_not_a_refused_id) {
  start({});
  child_process agent{agent_command("a", "HEDDLE_CHAOS_GRPC_CLIENT= Beat=2:100:0, ")};
  EXPECT_THAT(next_line(agent, "heddle: chaos is on"), HasSubstr("Beat=2:100:0"));
  EXPECT_THAT(next_line(agent, "node "), HasSubstr("injected failure"));
  EXPECT_THAT(next_line(agent, "node "), HasSubstr("is heard"));

  const child_process::ending refused = child_process{agent_command(std::string(300, 'x'))}.wait();
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.output, HasSubstr("longer than the limit"));

  const child_process::ending malformed = child_process{agent_command("a", "HEDDLE_CHAOS_GRPC=Beat=oops")}.wait();
  EXPECT_EQ(malformed.status, 1);
  EXPECT_THAT(malformed.output, HasSubstr("HEDDLE_CHAOS_GRPC has the bad entry \"Beat=oops\""));
}

}  // namespace
}  // namespace control_plane
