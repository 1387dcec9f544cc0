#include "grpc/rpc_fixture.hpp"

namespace heddle::testing {
namespace {

class rpc_streams : public rpc_test {
 protected:
  void SetUp() override {
    // A negative count fails after its last number.
    methods.bind<count_to>(serving, count_handler{[this](Number last, rpc_writer<Number>& out) -> task<> {
                             const on_exit note{unwound};
                             for (int i = 1; i <= std::abs(last.value()); ++i, ++written) {
                               if (!co_await out.write(number(i, last.note().size()))) co_return;
                             }
                             if (last.value() < 0) throw rpc_rejection{grpc::ABORTED, "out of numbers"};
                           }});
    methods.bind<sum>(serving, sum_handler{[this](rpc_reader<Number>& in) -> task<Number> {
                        std::int64_t total = 0;
                        while (const auto next = co_await in.read()) {
                          if (next->value() < 0) throw rpc_rejection{grpc::INVALID_ARGUMENT, "negative"};
                          total += next->value();
                          ++entered;
                          if (next->value() == 0) co_await shield(proceed.wait());
                        }
                        ++whole_sums;
                        co_return number(total);
                      }});
    methods.bind<running_total>(serving, total_handler{[](rpc_reader<Number>& in, rpc_writer<Number>& out) -> task<> {
                                  std::int64_t total = 0;
                                  while (const auto next = co_await read_impatiently(in)) {
                                    co_await out.write(number(total += next->value()));
                                  }
                                }});
    start();
  }

  /// Reads under a timeout so short that it often passes.
  template <class Source>
  static task<std::optional<Number>> read_impatiently(Source& source) {
    while (true) {
      try {
        co_return co_await with_timeout(50us, source.read());
      } catch (const timed_out&) {
      }
    }
  }

  std::atomic<int> written{0};
  std::atomic<int> whole_sums{0};
};

TEST_F(rpc_streams, of_replies_arrive_in_order_and_then_end) {
  const auto stream = client->open<count_to>(number(100));
  for (int i = 1; i <= 100; ++i) ASSERT_EQ(await(stream.read()).value().value(), i);
  EXPECT_FALSE(await(stream.read()));
  EXPECT_FALSE(await(stream.read()));
  EXPECT_EQ(client->stats().method("CountTo").ended[grpc::OK], 1);
}

TEST_F(rpc_streams, give_every_reply_before_the_error) {
  const auto stream = client->open<count_to>(number(-20));
  ASSERT_TRUE(eventually([&] { return unwound == 1; }));
  for (int i = 1; i <= 20; ++i) ASSERT_EQ(await(stream.read()).value().value(), i);
  EXPECT_EQ(status_of([&] { await(stream.read()); }).error_code(), grpc::ABORTED);
}

TEST_F(rpc_streams, of_requests_give_one_reply) {
  const auto stream = client->open<sum>();
  std::vector<join_handle<bool>> writers;
  for (int i = 1; i <= 100; ++i) writers.push_back(spawn(calling, stream.write(number(i))));
  for (join_handle<bool>& writer : writers) EXPECT_TRUE(writer.get());
  EXPECT_EQ(await(stream.finish()).value(), 5050);
  EXPECT_THAT([&] { await(stream.write(number(1))); }, throws_with<std::logic_error>("after close_writes"));

  const auto empty = client->open<sum>();
  EXPECT_EQ(await(empty.finish()).value(), 0);
}

TEST_F(rpc_streams, that_the_server_ends_early_refuse_writes_and_tell_why) {
  const auto stream = client->open<sum>();
  EXPECT_TRUE(eventually([&] { return !await(stream.write(number(-1))); }));
  EXPECT_EQ(status_of([&] { await(stream.finish()); }).error_message(), "negative");
}

TEST_F(rpc_streams, lose_no_message_to_timeouts_on_either_side) {
  const auto stream = client->open<running_total>();
  const auto send = [&]() -> task<> {
    for (int sent = 0; sent < 200;) {
      if (co_await as_result(with_timeout(sent % 2 * 1ms, stream.write(number(1))))) ++sent;
      if (sent % 20 == 0) co_await sleep_for(2ms);
    }
    co_await stream.close_writes();
  };
  const auto receive = [&]() -> task<int> {
    int received = 0;
    while (const auto total = co_await read_impatiently(stream)) EXPECT_EQ(total->value(), ++received);
    co_return received;
  };
  auto sending = spawn(calling, send());
  EXPECT_EQ(await(receive()), 200);
  sending.get();
}

TEST_F(rpc_streams, hold_a_writer_back_until_it_is_cancelled_by_a_reader_that_leaves) {
  {
    const auto stream = client->open<count_to>(number(1'000'000, 100'000));
    for (int i = 0; i < 10; ++i) ASSERT_TRUE(await(stream.read()));
    EXPECT_LT(written, 10'000);
  }
  EXPECT_TRUE(eventually([&] { return served("CountTo").in_flight == 0; }));
  EXPECT_EQ(unwound, 1);
  EXPECT_LT(written, 10'000);
  EXPECT_EQ(client->stats().method("CountTo").ended[grpc::CANCELLED], 1);
}

TEST_F(rpc_streams, that_break_off_never_look_complete_to_the_handler) {
  for (int round = 1; round <= 20; ++round) {
    relay link{server->port()};
    const auto stream = rpc_client{channel_to(link.port())}.open<sum>();
    // The handler is in a read when the call breaks, or begins one just after.
    proceed.reset();
    await(stream.write(number(round / 2 % 2)));
    ASSERT_TRUE(eventually([&] { return entered == round; }));
    round % 2 == 0 ? link.cut() : stream.cancel();
    proceed.set();
    ASSERT_TRUE(eventually([&] { return served("Sum").in_flight == 0; }));
    EXPECT_FALSE(status_of([&] { await(stream.finish()); }).ok());
  }
  EXPECT_EQ(whole_sums, 0);
}

TEST_F(rpc_streams, end_at_their_deadline) {
  const auto stream = client->open<running_total>({.timeout = 20ms});
  EXPECT_EQ(status_of([&] { await(stream.read()); }).error_code(), grpc::DEADLINE_EXCEEDED);
}

TEST_F(rpc_streams, wake_a_reader_when_they_are_destroyed) {
  join_handle<std::optional<Number>> reading;
  {
    const auto stream = client->open<running_total>();
    reading = spawn(calling, stream.read());
    quiesce(calling);
  }
  EXPECT_EQ(status_of([&] { reading.get(); }).error_code(), grpc::CANCELLED);
}

using rpc_uploads = rpc_test;

TEST_F(rpc_uploads, one_with_a_refused_message_never_looks_whole) {
  std::atomic<int> whole = 0;
  methods.bind<sum>(serving, sum_handler{[&](rpc_reader<Number>& requests) -> task<Number> {
                      while (co_await requests.read()) {
                      }
                      ++whole;
                      co_return number(0);
                    }});
  start({.configure = [](grpc::ServerBuilder& builder) { builder.SetMaxReceiveMessageSize(1000); }});
  const auto upload = [&]() -> task<> {
    auto stream = client->open<sum>();
    static_cast<void>(co_await stream.write(number(1)));
    static_cast<void>(co_await stream.write(number(2, 2000)));
    co_await stream.finish();
  };
  for (int i = 0; i < 100; ++i) EXPECT_EQ(status_of([&] { await(upload()); }).error_code(), grpc::RESOURCE_EXHAUSTED);
  server->stop();
  EXPECT_EQ(whole, 0);
}

}  // namespace
}  // namespace heddle::testing
