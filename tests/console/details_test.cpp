#include "console_fixture.hpp"

namespace heddle::testing {
namespace {

using console_details = console_fixture;

task<> lock_both_moving_guards(mutex& first, mutex& second, latch& both_hold_one) {
  std::vector<mutex::guard> held;
  held.push_back(co_await first.lock());
  both_hold_one.count_down();
  co_await both_hold_one.wait();
  held.push_back(co_await second.lock());
}

TEST_F(console_details, a_deadlock_through_moved_guards_is_given_as_presumed) {
  mutex left;
  mutex right;
  latch both{2};
  const loop io{"io"};
  spawn(io, lock_both_moving_guards(left, right, both));
  spawn(io, lock_both_moving_guards(right, left, both));
  json dump;
  ASSERT_TRUE(eventually([&] { return !(dump = client.get_json("/tasks.json"))["deadlocks"].empty(); }));
  EXPECT_EQ(dump["deadlocks"][0][0]["is_presumed"], true);
  EXPECT_EQ(dump["groups"][0]["omitted_frames"], 0);
}

TEST_F(console_details, a_control_given_twice_in_different_cases_is_refused) {
  const pool cpu{"cpu", {.threads = 1}};
  EXPECT_THAT(change("/control", "executor=cpu&threads=2&Threads=3").body, HasSubstr("given twice"));
  EXPECT_EQ(cpu.size(), 1U);
}

}  // namespace
}  // namespace heddle::testing
