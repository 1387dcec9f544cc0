#include <google/protobuf/wrappers.pb.h>

#include "grpc/rpc_fixture.hpp"

namespace heddle::testing {
namespace {

using google::protobuf::Int32Value;
using google::protobuf::StringValue;

/// Stands in for the stub of health.proto, whose messages look like these on the wire.
struct health_stub {
  explicit health_stub(const std::shared_ptr<grpc::ChannelInterface>& channel) {
    using method = grpc::internal::RpcMethod;
    const method check{"/grpc.health.v1.Health/Check", method::NORMAL_RPC, channel};
    const method watch{"/grpc.health.v1.Health/Watch", method::SERVER_STREAMING, channel};
  }
  grpc::Status Check(grpc::ClientContext*, const StringValue&, Int32Value*) { return {}; }
  std::unique_ptr<grpc::ClientReader<Int32Value>> Watch(grpc::ClientContext*, const StringValue&) { return {}; }
};

class rpc_health : public rpc_test {
 protected:
  static constexpr int is_serving = 1;
  static constexpr int not_serving = 2;
  static constexpr int service_unknown = 3;

  static StringValue named(const std::string& service) {
    StringValue request;
    request.set_value(service);
    return request;
  }
  int check(const std::string& service) { return await(client->call<&health_stub::Check>(named(service))).value(); }
  /// On a slow machine any loop can seem stuck for a moment.
  bool becomes(const std::string& service, int verdict) {
    return eventually([&] { return check(service) == verdict; });
  }
};

TEST_F(rpc_health, says_not_serving_while_a_loop_is_stuck) {
  on_square();
  start();
  EXPECT_TRUE(becomes("", is_serving));
  {
    const blocker stuck{serving};
    EXPECT_TRUE(becomes("demo.Calculator", not_serving));
    EXPECT_TRUE(becomes("", not_serving));
  }
  EXPECT_TRUE(becomes("demo.Calculator", is_serving));

  loop other{"other"};
  const blocker stuck{other};
  ASSERT_TRUE(eventually([&] { return other.stats().is_stuck; }));
  EXPECT_TRUE(becomes("", not_serving));
  EXPECT_TRUE(becomes("demo.Calculator", is_serving));
}

TEST_F(rpc_health, can_bear_with_a_short_stall) {
  on_square();
  start({.unhealthy_after = 1h});
  const blocker stuck{serving};
  ASSERT_TRUE(eventually([&] { return serving.stats().is_stuck; }));
  EXPECT_EQ(check(""), is_serving);
}

TEST_F(rpc_health, follows_set_serving_and_a_stopped_executor) {
  on_square();
  start({.unhealthy_after = 1h});
  server->set_serving(false);
  EXPECT_EQ(check("demo.Calculator"), not_serving);
  EXPECT_EQ(square_of(2), 4);
  server->set_serving(true);
  EXPECT_EQ(check("demo.Calculator"), is_serving);
  serving.stop();
  EXPECT_EQ(check(""), not_serving);
  EXPECT_EQ(status_of([&] { check("demo.Other"); }).error_code(), grpc::NOT_FOUND);
  EXPECT_THAT([&] { server->set_serving(false, "demo.Other"); }, throws_with<std::invalid_argument>("demo.Other"));
}

TEST_F(rpc_health, tells_watchers_of_each_change_and_does_not_hold_up_a_stop) {
  on_square();
  start({.drain_timeout = forever, .unhealthy_after = 1h});
  const auto watch = client->open<&health_stub::Watch>(named("demo.Calculator"));
  const auto unknown = client->open<&health_stub::Watch>(named("demo.Other"));
  EXPECT_EQ(await(unknown.read()).value().value(), service_unknown);
  EXPECT_EQ(await(watch.read()).value().value(), is_serving);
  server->set_serving(false, "demo.Calculator");
  EXPECT_EQ(await(watch.read()).value().value(), not_serving);
  server->set_serving(true, "demo.Calculator");
  EXPECT_EQ(await(watch.read()).value().value(), is_serving);
  server->request_stop();
  EXPECT_EQ(await(watch.read()).value().value(), not_serving);
  EXPECT_EQ(status_of([&] { await(watch.read()); }).error_code(), grpc::UNAVAILABLE);
}

TEST_F(rpc_health, can_be_left_out) {
  start({.serves_health = false});
  EXPECT_EQ(status_of([&] { check(""); }).error_code(), grpc::UNIMPLEMENTED);
}

}  // namespace
}  // namespace heddle::testing
