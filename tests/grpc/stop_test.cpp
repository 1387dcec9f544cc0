#include "grpc/rpc_fixture.hpp"

namespace heddle::testing {
namespace {

using rpc_stop = rpc_test;

task<> echo_numbers(rpc_reader<Number>& in, rpc_writer<Number>& out) {
  while (const auto next = co_await in.read()) co_await out.write(*next);
}

TEST_F(rpc_stop, lets_calls_finish_and_refuses_new_ones) {
  on_square();
  start({.drain_timeout = forever});
  auto open = begin_square(0);
  ASSERT_TRUE(eventually([&] { return entered == 1; }));
  server->request_stop();
  EXPECT_FALSE(square_status(2).ok());
  auto stopped = spawn(calling, server->stopped());
  flush(calling);
  EXPECT_FALSE(stopped.is_done());
  proceed.set();
  EXPECT_EQ(open.get().value(), 0);
  stopped.get();
  EXPECT_EQ(entered, 1);
}

TEST_F(rpc_stop, cuts_calls_and_streams_that_outlast_the_drain_once_each) {
  on_square();
  methods.bind<running_total>(serving, total_handler{echo_numbers});
  start({.drain_timeout = 10ms});
  std::vector<join_handle<Number>> calls;
  std::vector<rpc_stream<running_total>> streams;
  for (int i = 0; i < 20; ++i) {
    calls.push_back(begin_square(-1));
    streams.push_back(client->open<running_total>());
  }
  ASSERT_TRUE(eventually([&] { return entered == 20 && served("RunningTotal").in_flight == 20; }));
  server->stop();
  EXPECT_EQ(unwound, 20);
  EXPECT_EQ(served().ended[grpc::CANCELLED], 20);
  EXPECT_EQ(served("RunningTotal").ended[grpc::CANCELLED], 20);
  for (auto& call : calls) EXPECT_FALSE(status_of([&] { call.get(); }).ok());
  for (auto& stream : streams) EXPECT_FALSE(status_of([&] { await(stream.read()); }).ok());
}

TEST_F(rpc_stop, does_not_wait_for_endless_streams) {
  methods.bind<running_total>(serving, total_handler{echo_numbers}, {.is_endless = true});
  start({.drain_timeout = forever});
  const auto stream = client->open<running_total>();
  await(stream.write(number(1)));
  ASSERT_TRUE(await(stream.read()));
  server->request_stop();
  EXPECT_EQ(status_of([&] { await(stream.read()); }).error_message(), "the service is stopping");
}

TEST_F(rpc_stop, names_a_stuck_handler_whose_reply_then_comes_after_the_server_is_gone) {
  on_square([&](Number request, grpc::ServerContext&) -> task<Number> {
    ++entered;
    co_await shield(proceed.wait());
    co_return request;
  });
  start();
  auto call = begin_square(1);
  ASSERT_TRUE(eventually([&] { return entered == 1; }));
  EXPECT_THAT(server->stop_for(20ms), ElementsAre("demo.Calculator/Square"));
  server.reset();
  EXPECT_FALSE(status_of([&] { call.get(); }).ok());
  proceed.set();
  // The health loop is the last of the server to go.
  const auto is_health_loop = [](const executor& each) { return each.name().starts_with("grpc-health"); };
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(executors(), is_health_loop); }));
}

TEST_F(rpc_stop, is_not_held_up_by_a_client_that_has_frozen) {
  methods.bind<count_to>(serving, count_handler{[&](Number request, rpc_writer<Number>& out) -> task<> {
                           ++entered;
                           co_await proceed.wait();
                           while (co_await out.write(request)) ++entered;
                         }});
  start({.drain_timeout = 10ms});
  relay link{server->port()};
  const auto stream = rpc_client{channel_to(link.port())}.open<count_to>(number(1, 1'000'000));
  ASSERT_TRUE(eventually([&] { return entered == 1; }));
  const blocker frozen{link.io()};
  proceed.set();
  ASSERT_TRUE(eventually([&] { return entered > 1; }));
  server->stop();
  EXPECT_EQ(served("CountTo").in_flight, 0);
}

TEST_F(rpc_stop, of_the_handlers_executor_ends_its_calls) {
  on_square();
  start();
  auto call = begin_square(-1);
  ASSERT_TRUE(eventually([&] { return entered == 1; }));
  serving.stop();
  EXPECT_EQ(status_of([&] { call.get(); }).error_code(), grpc::UNAVAILABLE);
}

TEST_F(rpc_stop, of_the_callers_executor_cancels_its_calls) {
  on_square();
  start();
  auto call = begin_square(-1);
  ASSERT_TRUE(eventually([&] { return entered == 1; }));
  calling.stop();
  EXPECT_THROW(call.get(), task_cancelled);
  EXPECT_TRUE(eventually([&] { return unwound == 1; }));
}

TEST_F(rpc_stop, under_load_answers_every_call_once) {
  // With no limit on the drain, a call that gRPC mislaid as it shut down would hang.
  for (int round = 0; round < 20; ++round) {
    on_square();
    start({.pollers = 2, .drain_timeout = round < 5 ? time_span{round * 1ms} : forever});
    std::vector<join_handle<>> callers;
    const auto call_until_refused = [&]() -> task<> {
      while (const auto reply = co_await as_result(client->call<square>(number(3)))) EXPECT_EQ(reply->value(), 9);
    };
    for (int i = 0; i < 16; ++i) callers.push_back(spawn(calling, call_until_refused()));
    ASSERT_TRUE(eventually([&] { return served().started > 50; }));
    server->stop();
    for (join_handle<>& caller : callers) caller.get();
    expect_settled(server->stats());
    EXPECT_LE(client->stats().method("Square").ended[grpc::OK], served().ended[grpc::OK]);
  }
}

TEST_F(rpc_stop, on_the_handlers_own_loop_is_named_and_does_not_hang) {
  on_square();
  start({.drain_timeout = 0s});
  auto call = begin_square(-1);
  ASSERT_TRUE(eventually([&] { return entered == 1; }));
  task<> stopped = server->stopped();
  block_on(serving, [&] { server.reset(); });
  EXPECT_FALSE(status_of([&] { call.get(); }).ok());
  block_on(serving, std::move(stopped));  // It stops in the background, and the process must not end halfway.
  expected_errors = errors.entries();
  EXPECT_THAT(expected_errors, ElementsAre(HasSubstr("co_await stopped() first")));
}

}  // namespace
}  // namespace heddle::testing
