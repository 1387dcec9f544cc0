#include <set>

#include <grpcpp/generic/generic_stub.h>

#include "grpc/rpc_fixture.hpp"

namespace heddle::testing {
namespace {

using rpc_calls = rpc_test;

TEST_F(rpc_calls, run_on_the_bound_executor_and_resume_on_the_callers) {
  methods.bind<square>(serving, [&](const Number& request) {
    EXPECT_TRUE(serving.is_current());
    return squared(request);
  });
  start();
  block_on(calling, [&]() -> task<> {
    EXPECT_EQ((co_await client->call<square>(number(7), {.timeout = 1h, .retry = {.attempts = 2}})).value(), 49);
    EXPECT_TRUE(calling.is_current());
  });
  EXPECT_GE(serving.stats().handler("demo.Calculator/Square").count, 1);
  EXPECT_EQ(served("demo.Calculator/Square").ended[grpc::OK], 1);
  EXPECT_EQ(served().latency.samples, 1);
  EXPECT_THAT(to_table(client->stats()), ::testing::ContainsRegex("demo.Calculator/Square +1 +0 +0 .* OK=1"));
}

TEST_F(rpc_calls, are_served_to_the_generated_stub_over_a_unix_socket) {
  on_square();
  const std::string address = "unix-abstract:heddle-test-" + std::to_string(::getpid());
  server.emplace(std::move(methods), rpc_server_options{.address = address});
  grpc::ClientContext context;
  Number reply;
  EXPECT_TRUE(demo::Calculator::NewStub(channel_to(address))->Square(&context, number(5), &reply).ok());
  EXPECT_EQ(reply.value(), 25);
}

TEST_F(rpc_calls, reach_a_module_until_it_is_gone) {
  struct accumulator {
    task<Number> add(Number request) {
      ++*entered;
      if (request.value() < 0) co_await hang(*unwound);
      co_return number(total += request.value());
    }
    std::atomic<int>* entered;
    std::atomic<int>* unwound;
    std::int64_t total = 0;
  };
  for (const bool is_endless : {false, true}) {
    entered = unwound = 0;
    std::optional<owned<accumulator>> module{std::in_place, serving, accumulator{&entered, &unwound}};
    methods.bind<square>(*module, &accumulator::add, {.is_endless = is_endless});
    start();
    EXPECT_EQ(square_of(2), 2);
    EXPECT_EQ(square_of(3), 5);

    auto hanging = begin_square(-1);
    ASSERT_TRUE(eventually([&] { return entered == 3; }));
    module.reset();
    EXPECT_EQ(status_of([&] { hanging.get(); }).error_code(), grpc::UNAVAILABLE);
    EXPECT_EQ(unwound, 1);
    EXPECT_EQ(square_status(1).error_code(), grpc::UNAVAILABLE);
  }
}

TEST_F(rpc_calls, go_to_each_loop_of_a_pool_in_turn) {
  loop_pool shards{"shard", 3};
  methods.bind<square>(shards, unary_handler{[](Number, grpc::ServerContext&) -> task<Number> {
                         co_return number(executor::current().name().back());
                       }});
  start();
  EXPECT_THAT((std::set{square_of(0), square_of(0), square_of(0)}), ElementsAre('0', '1', '2'));
}

TEST_F(rpc_calls, end_once_each_when_raced_by_timeouts_on_many_threads) {
  pool workers{"workers", {.threads = 3}};
  methods.bind<square>(workers, unary_handler{[](Number request, grpc::ServerContext&) -> task<Number> {
                         co_await sleep_for(request.value() % 3 * 300us);
                         co_return squared(request);
                       }});
  start({.pollers = 2});
  const auto race = [&](int first) -> task<> {
    for (int value = first; value < first + 25; ++value) {
      const auto reply = co_await as_result(with_timeout(value % 7 * 500us, client->call<square>(number(value))));
      if (reply) {
        EXPECT_EQ(reply->value(), value * value);
      } else {
        EXPECT_THROW(std::rethrow_exception(reply.error()), timed_out);
      }
      EXPECT_EQ((co_await client->call<square>(number(value))).value(), value * value);
    }
  };
  std::vector<join_handle<>> racers;
  for (int i = 0; i < 8; ++i) racers.push_back(spawn(workers, race(i * 25)));
  for (join_handle<>& racer : racers) racer.get();
  server->stop();
  EXPECT_GE(served().ended[grpc::OK], 200);
}

TEST_F(rpc_calls, carry_metadata_both_ways) {
  on_square([](Number request, grpc::ServerContext& context) -> task<Number> {
    const grpc::string_ref user = context.client_metadata().find("user")->second;
    context.AddTrailingMetadata("greeting", "hello " + std::string{user.begin(), user.end()});
    co_return request;
  });
  start();
  std::string greeting;
  square_of(1, {.prepare = [](grpc::ClientContext& context) { context.AddMetadata("user", "x"); },
                .inspect =
                    [&](const grpc::ClientContext& context) {
                      const grpc::string_ref text = context.GetServerTrailingMetadata().find("greeting")->second;
                      greeting.assign(text.begin(), text.end());
                    }});
  EXPECT_EQ(greeting, "hello x");
}

TEST_F(rpc_calls, heed_what_is_set_on_the_builder) {
  on_square();
  start({.configure = [](grpc::ServerBuilder& builder) { builder.SetMaxReceiveMessageSize(1000); }});
  EXPECT_EQ(await(client->call<square>(number(2, 900))).value(), 4);
  EXPECT_FALSE(status_of([&] { await(client->call<square>(number(2, 1100))); }).ok());
}

TEST_F(rpc_calls, to_an_unbound_method_are_unimplemented) {
  methods.bind<sum>(serving, sum_handler{});
  start();
  EXPECT_EQ(square_status(1).error_code(), grpc::UNIMPLEMENTED);
}

TEST_F(rpc_calls, hide_an_exception_unless_it_is_a_rejection_or_exposed) {
  on_square([](Number request, grpc::ServerContext&) -> task<Number> {
    if (request.value() == 1) throw rpc_rejection{grpc::NOT_FOUND, "no such number"};
    if (request.value() == 2) throw std::out_of_range{"too large"};
    if (request.value() == 3) throw test_error{"secret"};
    if (request.value() == 4) throw rpc_error{"a.B/C", {grpc::UNAUTHENTICATED, "secret"}};
    co_return request;
  });
  methods.expose<std::out_of_range>(grpc::OUT_OF_RANGE);
  start();
  const auto failure = [&](int value) {
    const grpc::Status status = square_status(value);
    return std::string{rpc_code_name(status.error_code())} + " " + status.error_message() + status.error_details();
  };
  EXPECT_EQ(failure(1), "NOT_FOUND no such number");
  EXPECT_EQ(failure(2), "OUT_OF_RANGE too large");
  EXPECT_EQ(failure(3), "INTERNAL the handler failed");
  EXPECT_EQ(failure(4), "INTERNAL the handler failed");
  expected_errors = {"serving/demo.Calculator/Square: secret",
                     "serving/demo.Calculator/Square: a.B/C ended with UNAUTHENTICATED: \"secret\""};
}

TEST_F(rpc_calls, with_a_malformed_request_never_reach_the_handler) {
  on_square();
  start();
  const grpc::Slice garbage{std::string{"\xff\xff\xff"}};
  grpc::GenericStub stub{channel_to(server->port())};
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  grpc::ByteBuffer reply;
  grpc::Status status;
  const std::string path = "/demo.Calculator/Square";
  const auto call = stub.PrepareUnaryCall(&context, path, grpc::ByteBuffer{&garbage, 1}, &queue);
  call->StartCall();
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool is_ok = false;
  ASSERT_TRUE(queue.Next(&tag, &is_ok));
  EXPECT_EQ(status.error_message(), "the request is malformed");
  EXPECT_EQ(entered, 0);
}

TEST_F(rpc_calls, that_are_cancelled_cancel_their_handler) {
  on_square();
  start();
  auto call = begin_square(-1);
  ASSERT_TRUE(eventually([&] { return entered == 1; }));
  call.cancel();
  EXPECT_THROW(call.get(), task_cancelled);
  EXPECT_TRUE(eventually([&] { return served().ended[grpc::CANCELLED] == 1; }));
  EXPECT_EQ(unwound, 1);
}

TEST_F(rpc_calls, that_pass_their_deadline_cancel_their_handler) {
  on_square();
  start();
  // On a slow machine a short deadline may pass before the handler starts.
  for (auto limit = 20ms; entered == 0; limit *= 2) {
    ASSERT_EQ(square_status(-1, {.timeout = limit}).error_code(), grpc::DEADLINE_EXCEEDED);
  }
  EXPECT_TRUE(eventually([&] { return served().in_flight == 0 && unwound == entered; }));
}

TEST_F(rpc_calls, that_are_cancelled_while_queued_never_run) {
  on_square();
  start({.pollers = 1});
  blocker busy{serving};
  auto call = begin_square(3);
  ASSERT_TRUE(eventually([&] { return served().in_flight == 1; }));
  call.cancel();
  EXPECT_THROW(call.get(), task_cancelled);
  // These follow the cancellation over the same connection, and through the same poller.
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(status_of([&] { await(client->open<sum>().finish()); }).error_code(), grpc::UNIMPLEMENTED);
  }
  busy.release();
  EXPECT_TRUE(eventually([&] { return served().ended[grpc::CANCELLED] == 1; }));
  EXPECT_EQ(entered, 0);
}

TEST_F(rpc_calls, made_by_a_handler_inherit_its_deadline_except_under_a_shield) {
  on_square([&](Number request, grpc::ServerContext& context) -> task<Number> {
    if (request.value() == 1) co_return co_await client->call<square>(number(0), {.timeout = 5h});
    if (request.value() == 2) co_return co_await shield(client->call<square>(number(0), {.timeout = 5h}));
    co_return number(
        std::chrono::round<std::chrono::hours>(context.deadline() - std::chrono::system_clock::now()).count());
  });
  start();
  flush(serving);  // ThreadSanitizer cannot see that a call follows the making of its client.
  EXPECT_EQ(square_of(1, {.timeout = 2h}), 2);
  EXPECT_EQ(square_of(1, {.timeout = 9h}), 5);
  EXPECT_EQ(square_of(1), 5);
  EXPECT_EQ(square_of(2, {.timeout = 2h}), 5);
}

TEST_F(rpc_calls, past_the_limit_are_refused_at_once) {
  on_square({.max_in_flight = 1});
  start();
  auto first = begin_square(0);
  ASSERT_TRUE(eventually([&] { return entered == 1; }));
  const grpc::Status refusal = square_status(2);
  EXPECT_EQ(refusal.error_code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_THAT(refusal.error_message(), HasSubstr("limit of 1 calls"));
  proceed.set();
  first.get();
  for (int i = 0; i < 50; ++i) ASSERT_EQ(square_of(2), 4);
  EXPECT_EQ(served().over_limit, 1);
}

TEST_F(rpc_calls, are_still_served_after_more_clients_vanish_than_the_limit) {
  on_square({.max_in_flight = 2});
  start();
  for (int vanished = 1; vanished <= 6; ++vanished) {
    relay link{server->port()};
    auto call = spawn(calling, rpc_client{channel_to(link.port())}.call<square>(number(-1)));
    ASSERT_TRUE(eventually([&] { return entered == vanished; }));
    link.cut();
    EXPECT_EQ(status_of([&] { call.get(); }).error_code(), grpc::UNAVAILABLE);
    ASSERT_TRUE(eventually([&] { return served().in_flight == 0; }));
  }
  EXPECT_EQ(square_of(4), 16);
  EXPECT_EQ(unwound, 6);
}

TEST_F(rpc_calls, give_their_permit_back_when_the_executor_refuses_them) {
  on_square({.max_in_flight = 1});
  start();
  serving.set_max_queued(1);
  blocker busy{serving};
  ASSERT_TRUE(serving.try_post([] {}));
  EXPECT_EQ(square_status(2).error_message(), "the service is overloaded");
  busy.release();
  serving.stop();
  EXPECT_EQ(square_status(2).error_code(), grpc::UNAVAILABLE);
  EXPECT_EQ(square_status(2).error_code(), grpc::UNAVAILABLE);
}

class rpc_retries : public rpc_test {
 protected:
  /// Fails that many times with the code that the request gives, or for zero by hanging.
  void start_failing(int failures) {
    on_square([this, failures](Number request, grpc::ServerContext&) -> task<Number> {
      if (++entered > failures) co_return request;
      if (request.value() == 0) co_await hang(unwound);
      throw rpc_rejection{static_cast<grpc::StatusCode>(request.value()), "not yet"};
    });
    start();
  }
};

TEST_F(rpc_retries, are_off_by_default_and_only_for_the_chosen_codes) {
  start_failing(5);
  EXPECT_FALSE(square_status(grpc::UNAVAILABLE).ok());
  EXPECT_FALSE(square_status(grpc::ABORTED, {.retry = {.attempts = 9}}).ok());
  EXPECT_EQ(entered, 2);
  EXPECT_FALSE(square_status(grpc::UNAVAILABLE, {.retry = {.attempts = 2, .first_pause = 1ms}}).ok());
  EXPECT_EQ(entered, 4);
  EXPECT_TRUE(
      square_status(grpc::ABORTED, {.retry = {.attempts = 9, .first_pause = 1ms, .codes = {grpc::ABORTED}}}).ok());
  EXPECT_EQ(client->stats().method("Square").retries, 2);
  EXPECT_EQ(client->stats().method("Square").started, 4);
}

TEST_F(rpc_retries, pause_for_longer_each_time) {
  start_failing(3);
  const auto began = clock::now();
  EXPECT_TRUE(square_status(grpc::UNAVAILABLE, {.retry = {.attempts = 4, .first_pause = 10ms}}).ok());
  EXPECT_GE(clock::now() - began, 0.8 * (10ms + 20ms + 40ms));
}

TEST_F(rpc_retries, leave_the_loop_free_and_end_with_cancellation_or_the_deadline) {
  start_failing(9);
  const rpc_retry patient{.attempts = 3, .first_pause = 10h, .max_pause = 10h};
  std::atomic<bool> has_failed_once{false};
  auto pausing = begin_square(
      grpc::UNAVAILABLE, {.retry = patient, .inspect = [&](const grpc::ClientContext&) { has_failed_once = true; }});
  ASSERT_TRUE(eventually([&] { return has_failed_once.load(); }));
  EXPECT_EQ(square_status(grpc::UNAVAILABLE, {.timeout = 1h, .retry = patient}).error_message(), "not yet");
  pausing.cancel();
  EXPECT_THROW(pausing.get(), task_cancelled);
  EXPECT_EQ(entered, 2);
}

TEST_F(rpc_retries, replace_an_attempt_that_hangs) {
  start_failing(1);
  EXPECT_TRUE(square_status(0, {.retry = {.attempts = 100, .first_pause = 1ms, .attempt_timeout = 100ms}}).ok());
  EXPECT_TRUE(eventually([&] { return unwound == 1; }));
}

TEST_F(rpc_calls, misuse_is_named) {
  on_square();
  EXPECT_THAT([&] { on_square(); }, throws_with<std::invalid_argument>("demo.Calculator/Square is bound twice"));
  start();
  const auto listen_on = [](std::string address) { return [=] { const rpc_server second{{}, {.address = address}}; }; };
  EXPECT_THAT(listen_on("127.0.0.1:" + std::to_string(server->port())), throws_with<std::runtime_error>("taken"));
  EXPECT_THAT(listen_on("no port"), throws_with<std::invalid_argument>("needs credentials"));
  EXPECT_THAT([&] { square_of(1, {.retry = {.attempts = 0}}); }, throws_with<std::invalid_argument>("at least 1"));
  EXPECT_THAT([&] { (void)client->open<sum>({.retry = {.attempts = 2}}); },
              throws_with<std::invalid_argument>("unary"));
  EXPECT_THAT([] { rpc_client{nullptr}; }, throws_with<std::invalid_argument>("needs a channel"));
  EXPECT_THAT([] { throw rpc_rejection(grpc::OK, ""); }, throws_with<std::logic_error>("status OK"));
  EXPECT_THAT([&] { block_on(calling, [&] { server->stop(); }); }, throws_with<std::logic_error>("would block"));
}

TEST_F(rpc_calls, a_long_rejection_is_cut_between_characters) {
  on_square([](Number, grpc::ServerContext&) -> task<Number> {
    std::string text;
    for (int i = 0; i < 10'000; ++i) text += "€";
    throw rpc_rejection{grpc::Status{grpc::INVALID_ARGUMENT, text, text}};
    co_return number(0);
  });
  start();
  const grpc::Status status = square_status(1);
  EXPECT_EQ(status.error_code(), grpc::INVALID_ARGUMENT);
  EXPECT_THAT(status.error_message(), ::testing::EndsWith("€..."));
}

TEST_F(rpc_calls, one_whose_time_is_up_is_not_sent) {
  on_square();
  start();
  EXPECT_EQ(square_of(2), 4);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(square_status(2, {.timeout = 0s}).error_code(), grpc::DEADLINE_EXCEEDED);
  EXPECT_EQ(served().started, 1);
}

TEST_F(rpc_calls, a_server_refuses_a_bad_port_and_a_unix_socket_in_use) {
  const auto serve_on = [](const std::string& address) { return rpc_server{rpc_methods{}, {.address = address}}; };
  EXPECT_THAT([&] { serve_on("127.0.0.1:99999"); }, throws_with<std::system_error>("99999"));
  EXPECT_THAT([&] { serve_on("127.0.0.1"); }, throws_with<std::system_error>("port"));
  const std::string address = "unix:" + ::testing::TempDir() + "heddle-grpc-" + std::to_string(::getpid());
  on_square();
  server.emplace(std::exchange(methods, {}), rpc_server_options{.address = address});
  EXPECT_THAT([&] { serve_on(address); }, throws_with<std::system_error>("in use"));
  client.emplace(channel_to(address));
  EXPECT_EQ(square_of(3), 9);
}

}  // namespace
}  // namespace heddle::testing
