#include <functional>
#include <memory>
#include <optional>

#include "support/support.hpp"

namespace heddle::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Writes down its life, and checks that all of it happens on one thread.
class diary {
 public:
  explicit diary(std::vector<std::string>& lines) : lines_{lines} { write("built"); }
  diary(const diary&) = delete;
  ~diary() { write("destroyed"); }

  std::size_t write(const std::string& line) {
    EXPECT_EQ(std::this_thread::get_id(), home_);
    EXPECT_NO_THROW(executor::current());
    lines_.push_back(line);
    return lines_.size();
  }

  task<std::size_t> write_after(time_span delay, const std::string& line) {
    try {
      co_await sleep_for(delay);
    } catch (const cancelled&) {
      write("cancelled");
      throw;
    }
    co_return write(line);
  }

  task<> before_destroy() {
    co_await sleep_for(1ms);
    write("closed");
  }

 private:
  std::vector<std::string>& lines_;
  std::thread::id home_ = std::this_thread::get_id();
};

struct modules : ::testing::Test {
  error_log errors;
  std::vector<std::string> lines;
  loop io{"io"};
  loop home{"home"};
};

TEST_F(modules, an_object_lives_only_on_its_loop_and_never_blocks_its_owner) {
  blocker stuck{home};
  {
    const owned<diary> book{home, std::ref(lines)};
    for (const char* line : {"one", "two", "three"}) EXPECT_TRUE(book.post(&diary::write, line));
  }
  stuck.release();
  home.stop();
  EXPECT_THAT(lines, ElementsAre("built", "one", "two", "three", "closed", "destroyed"));
}

TEST_F(modules, calls_give_results_and_carry_names) {
  const owned<diary> book{home, std::ref(lines)};
  EXPECT_EQ(block_on(io, book.call(&diary::write, "plain")), 2);
  EXPECT_EQ(block_on(io, book.call("slow", &diary::write_after, 1ms, "a literal long enough to be on the heap")), 3);
  const auto with_pointer = [](diary& self, std::unique_ptr<int> value) { return self.write(std::to_string(*value)); };
  EXPECT_EQ(block_on(home, book.call({.priority = priority::high}, with_pointer, std::make_unique<int>(4))), 4);
  EXPECT_THROW(block_on(io, book.call([](diary&) { throw test_error{}; })), test_error);
  EXPECT_EQ(lines[2], "a literal long enough to be on the heap");
  // A task that outlasts its time slice runs once more.
  EXPECT_GE(home.stats().handler("slow").count, 2);
  EXPECT_GE(home.stats().handler("heddle::testing::(anonymous namespace)::diary").count, 3);
}

TEST_F(modules, destruction_cancels_and_awaits_calls_in_flight) {
  std::optional<owned<diary>> book{std::in_place, home, std::ref(lines)};
  const module_ref<diary> weak = book->ref();
  auto call = spawn(io, weak.call(&diary::write_after, forever, "never"));
  quiesce(io);
  book.reset();
  EXPECT_THROW(call.get(), task_cancelled);
  EXPECT_THAT([&] { block_on(io, weak.call(&diary::write, "late")); }, throws_with<module_gone>("diary"));
  EXPECT_FALSE(weak.post(&diary::write, "late"));
  home.stop();
  EXPECT_THAT(lines, ElementsAre("built", "cancelled", "closed", "destroyed"));
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_F(modules, a_reference_that_is_moved_out_of_the_owner_does_not_keep_the_object) {
  std::vector<module_ref<diary>> references;
  references.push_back(owned<diary>{home, std::ref(lines)});
  EXPECT_THROW(block_on(io, references.front().call(&diary::write, "late")), module_gone);
}

TEST_F(modules, the_loops_stop_destroys_the_object_and_the_owner_outlives_it) {
  const owned<diary> book{home, std::ref(lines)};
  book.post({.priority = priority::low}, &diary::write, "accepted");
  home.stop();
  EXPECT_THAT(lines, ElementsAre("built", "accepted", "closed", "destroyed"));
  EXPECT_THROW(block_on(io, book.call(&diary::write, "late")), module_gone);
  EXPECT_THROW((owned<diary>{home, std::ref(lines)}), executor_stopped);
}

TEST_F(modules, a_constructor_that_throws_is_reported_and_calls_say_why) {
  struct broken {
    broken() { throw test_error{"no disk"}; }
  };
  const owned<broken> module{home};
  EXPECT_THAT([&] { block_on(io, module.call([](broken&) {})); }, throws_with<module_gone>("no disk"));
  home.stop();
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("no disk")));
}

TEST_F(modules, a_call_waits_or_fails_when_the_queue_is_full) {
  const owned<diary> book{home, std::ref(lines)};
  blocker stuck{home};
  home.set_max_queued(1);
  const call_options impatient{.when_full = when_full::fail};
  EXPECT_TRUE(book.post(impatient, &diary::write, "fits"));
  EXPECT_FALSE(book.post(impatient, &diary::write, "refused"));
  EXPECT_THROW(block_on(io, book.call(impatient, &diary::write, "refused")), queue_full);
  auto patient = spawn(io, book.call(&diary::write, "waited"));
  quiesce(io);
  stuck.release();
  EXPECT_EQ(patient.get(), 3);
  EXPECT_THAT(errors.entries(), IsEmpty());
}

TEST_F(modules, an_object_can_live_on_a_blocking_pool_of_one_thread) {
  blocking_pool client{"client", {.max_threads = 1, .keep_alive = 0s}};
  const owned<diary> book{client, std::ref(lines)};
  EXPECT_EQ(block_on(io, book.call(&diary::write_after, 2ms, "slept")), 2);
  EXPECT_THROW(client.resize(2), std::logic_error);
  client.stop();
  EXPECT_THAT(lines, ElementsAre("built", "slept", "closed", "destroyed"));
  EXPECT_THAT([&] { (owned<diary>{default_blocking_pool(), std::ref(lines)}); },
              throws_with<std::invalid_argument>("max_threads = 1"));
}

struct pong;

struct ping {
  task<int> hit(int left) const;
  module_ref<pong> other;
};

struct pong {
  pong(module_ref<ping> peer, executor /*a loop is passed as a handle*/) : other{std::move(peer)} {}
  task<int> hit(int left) const {
    if (left == 0) co_return 0;
    co_return 1 + co_await other.call(&ping::hit, left - 1);
  }
  module_ref<ping> other;
};

task<int> ping::hit(int left) const { co_return 1 + co_await other.call(&pong::hit, left - 1); }

using layout = lanes<lane<"left", ping, diary>, lane<"right", pong>>;

TEST_F(modules, lanes_give_each_module_its_loop) {
  const layout threads{io, {.per_lane = {{"right", {.max_queued = 1, .lag_probe = 1ms}}}}};
  EXPECT_EQ(threads.get<ping>().name(), "left");
  EXPECT_EQ(&threads.get<diary>(), &threads.get<ping>());
  EXPECT_EQ(&threads.get<int>(), &io);
  EXPECT_TRUE(eventually([&] { return threads.get<pong>().stats().handler("heddle.lag_probe").count >= 2; }));
  EXPECT_EQ(&layout(io, {.shared = true}).get<pong>(), &io);
  EXPECT_THAT([&] { layout(io, {.per_lane = {{"rihgt", {}}}}); }, throws_with<std::invalid_argument>("left, right"));
}

TEST_F(modules, modules_call_each_other_through_references_made_before_them) {
  layout threads{io};
  const auto first = threads.make<ping>(ping{threads.ref<pong>()});
  const auto second = threads.make<pong>(threads.ref<ping>(), io);
  EXPECT_EQ(block_on(io, first.call(&ping::hit, 9)), 9);
  EXPECT_THROW(static_cast<void>(threads.make<pong>(threads.ref<ping>(), io)), std::logic_error);
  EXPECT_EQ(block_on(io, first.call(&ping::hit, 1)), 1);
}

TEST_F(modules, calls_made_before_construction_wait_for_it_in_order) {
  layout threads{io};
  const module_ref<diary> early = threads.ref<diary>();
  early.post(&diary::write, "one");
  EXPECT_THROW(block_on(io, with_timeout(1ms, early.call(&diary::write, "gave up"))), timed_out);
  early.post(&diary::write, "two");
  const auto book = threads.make<diary>(std::ref(lines));
  book.post(&diary::write, "three");
  threads.stop();
  EXPECT_THAT(lines, ElementsAre("built", "one", "two", "three", "closed", "destroyed"));
}

TEST_F(modules, a_call_to_a_module_that_is_never_built_ends_with_the_layout) {
  std::optional<layout> threads{std::in_place, home};
  auto call = spawn(io, threads->ref<int>().call([](int& value) { return value; }));
  quiesce(io);
  threads.reset();
  EXPECT_THROW(call.get(), module_gone);
}

TEST_F(modules, a_caller_that_waits_for_room_on_a_stuck_loop_does_not_hold_up_destruction) {
  const owned<diary> book{home, std::ref(lines)};
  blocker stuck{home};
  home.set_max_queued(1);
  home.post([] {});
  auto call = spawn(io, book.call(&diary::write, "waited"));
  quiesce(io);
  blocker stuck_caller{io};
  stuck.release();
  home.stop();
  stuck_caller.release();
  EXPECT_THROW(call.get(), module_gone);
}

}  // namespace
}  // namespace heddle::testing
