#include "grpc/rpc_fixture.hpp"

namespace heddle::testing {
namespace {

class rpc_chaos : public rpc_test {
 protected:
  void SetUp() override {
    on_square();
    methods.bind<sum>(serving,
                      sum_handler{[this](rpc_reader<Number>&) -> task<Number> { co_return number(++entered); }});
    start();
  }

  /// A letter for each call: it failed `b`efore or `a`fter, or was `o`k.
  std::string fates(int calls) {
    std::string letters;
    while (calls-- > 0) {
      const std::string message = square_status(2).error_message();
      letters += message.empty() ? 'o' : message.at(message.find(", ") + 2);
    }
    return letters;
  }

  static constexpr std::array sides{chaos::rpc_side::server, chaos::rpc_side::client};
};

TEST_F(rpc_chaos, fails_calls_before_or_after_their_handler_up_to_a_count) {
  for (const chaos::rpc_side side : sides) {
    entered = 0;
    chaos::set_rpc_failure("demo.Calculator/Square", {.before = 1, .count = 2}, side);
    EXPECT_EQ(fates(3), "bbo");
    EXPECT_EQ(entered, 1);
    chaos::set_rpc_failure("demo.Calculator/Square", {.after = 1, .count = 2}, side);
    EXPECT_EQ(square_of(3, {.retry = {.attempts = 3, .first_pause = 1ms}}), 9);
    EXPECT_EQ(entered, 4);
  }
}

TEST_F(rpc_chaos, fails_streams_too) {
  const auto failure = [&] {
    const auto stream = client->open<sum>();
    return status_of([&] { await(stream.finish()); }).error_message();
  };
  for (const chaos::rpc_side side : sides) {
    entered = 0;
    chaos::set_rpc_failures("Sum=1:100:0", side);
    EXPECT_THAT(failure(), HasSubstr("before"));
    chaos::set_rpc_failures("Sum=1:0:100", side);
    EXPECT_THAT(failure(), HasSubstr("after"));
    EXPECT_EQ(entered, 1);
    EXPECT_EQ(failure(), "");
  }
}

TEST_F(rpc_chaos, is_announced_and_repeats_under_one_seed) {
  ::testing::internal::CaptureStderr();
  chaos::set_rpc_failures(" * = -1 : 30 : 30 , ");
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), ::testing::ContainsRegex("failing gRPC.*HEDDLE_SEED=[0-9]+"));
  const std::string first = fates(80);
  for (const char* fate : {"a", "b", "o"}) EXPECT_THAT(first, HasSubstr(fate));
  chaos::set_rpc_failures("*=-1:30:30");
  EXPECT_EQ(fates(80), first);
  chaos::clear_rpc_failures();
  EXPECT_EQ(fates(5), "ooooo");
}

TEST_F(rpc_chaos, takes_the_most_exact_name) {
  chaos::set_rpc_failures("*=-1:100:0,Square=-1:0:100");
  EXPECT_EQ(fates(1), "a");
  chaos::set_rpc_failures("*=-1:100:0,Square=-1:0:100,/demo.Calculator/Square=0:0:0");
  EXPECT_EQ(fates(1), "o");
}

TEST_F(rpc_chaos, quotes_a_malformed_entry_and_changes_nothing) {
  for (const std::string entry : {"Square", "Square=1:50", "Square=1:60:60", "Square=x:1:1", "Square=-2:1:1"}) {
    EXPECT_THAT([&] { chaos::set_rpc_failures("*=-1:100:0," + entry); }, throws_with<std::invalid_argument>(entry));
  }
  EXPECT_THROW(chaos::set_rpc_failure("*", {.before = 30}), std::invalid_argument);
  EXPECT_EQ(fates(1), "o");
}

}  // namespace
}  // namespace heddle::testing
