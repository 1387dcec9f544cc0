#include <deque>
#include <memory>
#include <variant>

#include "sync/fixture.hpp"

namespace heddle::testing {
namespace {

using channels = two_executors;
using token = std::unique_ptr<int>;

TEST_F(channels, items_arrive_in_order_through_any_capacity) {
  for (const std::size_t capacity : {0U, 1U, 3U, 1024U}) {
    auto ends = channel<token>(capacity);
    auto producer = spawn(cpu, [tx = std::move(ends.tx)]() -> task<> {
      for (int i = 0; i < 3000; ++i) EXPECT_TRUE(co_await tx.send(std::make_unique<int>(i)));
    });
    int expected = 0;
    run([&]() -> task<> {
      while (const auto item = co_await ends.rx.recv()) EXPECT_EQ(**item, expected++);
    });
    producer.get();
    EXPECT_EQ(expected, 3000);
  }
}

TEST_F(channels, try_send_tells_full_from_closed_and_keeps_the_value) {
  const auto [tx, rx] = channel<token>(1);
  token first = std::make_unique<int>(1);
  token second = std::make_unique<int>(2);
  EXPECT_EQ(tx.try_send(std::move(first)), send_status::sent);
  EXPECT_EQ(tx.try_send(std::move(second)), send_status::full);
  rx.close();
  // NOLINTBEGIN(bugprone-use-after-move): moved only if sent.
  EXPECT_EQ(tx.try_send(std::move(second)), send_status::closed);
  EXPECT_FALSE(run(tx.send(std::move(second))));
  EXPECT_EQ(*second, 2);
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_FALSE(rx.is_drained());
  EXPECT_EQ(**rx.try_recv(), 1);
  EXPECT_TRUE(rx.is_drained());
  EXPECT_FALSE(run(rx.recv()));
}

TEST_F(channels, a_send_that_times_out_or_loses_a_race_keeps_its_value) {
  const auto ends = channel<token>(0);
  token job = std::make_unique<int>(7);
  // NOLINTBEGIN(bugprone-use-after-move): moved only if sent.
  EXPECT_THROW(run(with_timeout(1ms, ends.tx.send(std::move(job)))), timed_out);
  EXPECT_FALSE(std::get<0>(run(when_any(ends.tx.send(std::move(job)), ready(1)))));
  ASSERT_NE(job, nullptr);
  const auto [sent, received] = run(when_all(ends.tx.send(std::move(job)), ends.rx.recv()));
  EXPECT_EQ(job, nullptr);
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_TRUE(sent);
  EXPECT_EQ(**received, 7);
}

TEST_F(channels, a_received_item_is_destroyed_once_however_it_is_taken) {
  const auto item = std::make_shared<int>();
  const auto ends = channel<std::shared_ptr<int>>(1);
  run([&]() -> task<> {
    auto receiving = ends.rx.recv();
    EXPECT_FALSE(co_await as_result(with_timeout(1ms, receiving)));
    EXPECT_EQ(std::get<0>(co_await when_all(receiving, ends.tx.send(item))), item);
    EXPECT_TRUE(co_await ends.tx.send(item));
    EXPECT_EQ(co_await receiving, item);
    EXPECT_EQ(item.use_count(), 1);
  });
  EXPECT_EQ(ends.tx.try_send(item), send_status::sent);
  EXPECT_EQ(ends.rx.try_recv(), item);
  EXPECT_EQ(item.use_count(), 1);
}

TEST_F(channels, a_value_that_must_be_converted_is_kept_unless_it_is_sent) {
  const auto errors_to = channel<std::unique_ptr<std::exception>>(0, watched);
  auto error = std::make_unique<test_error>("kept");
  EXPECT_EQ(errors_to.tx.try_send(std::move(error)), send_status::full);
  // NOLINTBEGIN(bugprone-use-after-move): nothing was sent.
  EXPECT_THROW(run(with_timeout(1ms, errors_to.tx.send(std::move(error)))), timed_out);
  auto sending = begin(errors_to.tx.send(std::move(error)));
  EXPECT_STREQ(run(errors_to.rx.recv()).value()->what(), "kept");
  EXPECT_TRUE(sending.get());

  const auto either = channel<std::variant<int, std::string>>(0);
  std::string text(100, 'x');
  EXPECT_EQ(either.tx.try_send(std::move(text)), send_status::full);
  EXPECT_EQ(text.size(), 100);
  // NOLINTEND(bugprone-use-after-move)
}

TEST_F(channels, a_send_that_is_awaited_twice_does_not_deliver_what_it_moved_from) {
  const auto ends = channel<std::string>(2);
  const broadcast<std::string> news{2};
  const auto send_twice = [this](auto sending) {
    EXPECT_TRUE(run(sending));
    EXPECT_THAT([&] { run(sending); }, throws_with<std::logic_error>("already sent"));
  };
  send_twice(ends.tx.send("once"));
  send_twice(news.send("once"));
  EXPECT_EQ(ends.rx.size(), 1);
}

TEST(channel_items, one_whose_copy_throws_ends_a_batch_and_is_reported) {
  struct brittle {
    explicit brittle(const std::atomic<bool>* breaks) : breaks{breaks} {}
    brittle(const brittle& other) : breaks{other.breaks} {
      if (breaks != nullptr && *breaks) throw test_error{};
    }
    const std::atomic<bool>* breaks;
  };
  const error_log errors;
  std::atomic<bool> breaks = false;
  const auto ends = channel<brittle>(3);
  for (const brittle& item : {brittle{nullptr}, brittle{&breaks}, brittle{nullptr}}) {
    EXPECT_EQ(ends.tx.try_send(item), send_status::sent);
  }
  breaks = true;
  EXPECT_EQ(block_on(loop{"io"}, ends.rx.recv_batch(3)).size(), 1);
  EXPECT_THAT(errors.entries(), ElementsAre(::testing::EndsWith("test error")));
  EXPECT_EQ(ends.rx.size(), 1);
}

TEST_F(channels, a_send_owns_what_it_copies_or_converts) {
  const auto numbers = channel<int>(1);
  const auto texts = channel<std::string>(2);
  task<bool> number = numbers.tx.send(6 * 7);
  task<bool> literal = texts.tx.send("converted from a literal");
  std::string text = "copied from a variable";
  task<bool> copy = texts.tx.send(text);
  text.clear();
  for (task<bool>* each : {&number, &literal, &copy}) EXPECT_TRUE(run(std::move(*each)));
  EXPECT_EQ(numbers.rx.try_recv(), 42);
  EXPECT_THAT(run(texts.rx.recv_batch(9)), ElementsAre("converted from a literal", "copied from a variable"));
}

TEST_F(channels, a_value_whose_move_may_throw_is_carried_too) {
  const auto ends = channel<std::deque<int>>(2);
  EXPECT_TRUE(run(ends.tx.send(std::deque{1, 2})));
  EXPECT_EQ(ends.tx.try_send({3}), send_status::sent);
  EXPECT_THAT(run(ends.rx.recv_batch(5)), ElementsAre(ElementsAre(1, 2), ElementsAre(3)));
}

TEST_F(channels, closing_wakes_every_sender_and_receiver) {
  const auto full = channel<int>(0, watched);
  const auto empty = channel<int>(4, watched);
  std::array senders{begin(full.tx.send(1)), begin(full.tx.send(2))};
  std::array receivers{begin(empty.rx.recv()), begin(empty.rx.recv())};
  full.tx.close();
  empty.rx.close();
  for (auto& each : senders) EXPECT_FALSE(each.get());
  for (auto& each : receivers) EXPECT_FALSE(each.get());
}

TEST_F(channels, it_closes_when_the_last_of_either_end_is_gone) {
  auto [tx, rx] = channel<std::shared_ptr<int>>(4, watched);
  auto spare = tx;
  auto waiting_receiver = begin(rx.recv());
  tx.reset();
  EXPECT_FALSE(rx.is_closed());
  spare = {};
  EXPECT_FALSE(waiting_receiver.get());
  EXPECT_THAT([&] { tx.close(); }, throws_with<std::logic_error>("empty"));

  auto other = channel<std::shared_ptr<int>>(4);
  const auto item = std::make_shared<int>();
  EXPECT_EQ(other.tx.try_send(item), send_status::sent);
  other.rx.reset();
  EXPECT_EQ(item.use_count(), 1);
  EXPECT_EQ(other.tx.try_send(item), send_status::closed);
}

TEST_F(channels, an_item_may_hold_an_end_of_its_own_channel) {
  struct request {
    sender<request> again;
    std::shared_ptr<int> witness;
  };
  const auto witness = std::make_shared<int>();
  {
    const auto ends = channel<request>(1);
    EXPECT_EQ(ends.tx.try_send(request{ends.tx, witness}), send_status::sent);
  }
  EXPECT_EQ(witness.use_count(), 1);
}

TEST_F(channels, capacity_changes_while_senders_wait) {
  const auto [tx, rx] = channel<int>(0, watched);
  std::vector<join_handle<bool>> senders;
  for (int i = 0; i < 20; ++i) senders.push_back(begin(tx.send(i)));
  rx.set_capacity(18);
  EXPECT_EQ(rx.size(), 18);
  EXPECT_EQ(waiting(), 2);
  rx.set_capacity(1);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(rx.try_recv(), i);
  for (auto& each : senders) EXPECT_TRUE(each.get());
}

TEST_F(channels, a_huge_capacity_costs_nothing_and_a_negative_one_is_refused) {
  const auto ends = channel<int>(std::size_t{1} << 60U);
  EXPECT_EQ(ends.tx.try_send(1), send_status::sent);
  EXPECT_THAT([] { return channel<int>(static_cast<std::size_t>(-1)); }, throws_with<std::invalid_argument>("is -1"));
  EXPECT_THROW(static_cast<void>(ends.rx.recv_batch(0)), std::invalid_argument);
}

TEST_F(channels, a_batch_ends_by_count_by_time_or_by_close) {
  const auto [tx, rx] = channel<int>(8);
  for (int i = 0; i < 5; ++i) ASSERT_EQ(tx.try_send(i), send_status::sent);
  EXPECT_THAT(run(rx.recv_batch(3, forever)), ElementsAre(0, 1, 2));
  const auto start = clock::now();
  EXPECT_THAT(run(rx.recv_batch(3, 5ms)), ElementsAre(3, 4));
  EXPECT_GE(clock::now() - start, 5ms);

  auto batch = spawn(io, rx.recv_batch(3, forever));
  ASSERT_EQ(tx.try_send(5), send_status::sent);
  tx.close();
  EXPECT_THAT(batch.get(), ElementsAre(5));
  EXPECT_THAT(run(rx.recv_batch(3, forever)), IsEmpty());
}

TEST_F(channels, a_cancelled_batch_gives_what_it_has_taken) {
  const auto [tx, rx] = channel<int>(8, watched);
  EXPECT_THROW(run(with_timeout(1ms, rx.recv_batch(3, forever))), timed_out);
  ASSERT_EQ(tx.try_send(1), send_status::sent);
  auto batch = begin(rx.recv_batch(3, forever));
  batch.cancel();
  EXPECT_THAT(batch.get(), ElementsAre(1));
}

TEST_F(channels, plain_threads_block_on_either_end) {
  auto requests = channel<int>(0);
  auto replies = channel<int>(0);
  auto server = spawn(io, [rx = std::move(requests.rx), tx = std::move(replies.tx)]() -> task<> {
    while (const auto request = co_await rx.recv()) co_await tx.send(*request + 1);
  });
  for (int i = 0; i < 500; ++i) {
    ASSERT_TRUE(requests.tx.blocking_send(i));
    ASSERT_EQ(replies.rx.blocking_recv(), i + 1);
  }
  EXPECT_THROW(static_cast<void>(replies.rx.blocking_recv({.timeout = 1ms})), timed_out);
  EXPECT_THAT([&] { run([&] { return replies.rx.blocking_recv(); }); }, throws_with<std::logic_error>("would block"));
  requests.tx.close();
  EXPECT_FALSE(replies.rx.blocking_recv());
  server.get();
}

TEST_F(channels, cancellation_reaches_a_blocked_thread_through_its_stop_token) {
  const auto ends = channel<int>(0, watched);
  auto blocked =
      begin(blocking([&](std::stop_token stop) { return ends.rx.blocking_recv({.stop = std::move(stop)}); }));
  blocked.cancel();
  EXPECT_THROW(blocked.get(), task_cancelled);
  EXPECT_EQ(ends.tx.try_send(1), send_status::full);
}

TEST_F(channels, ends_outlive_the_executor_of_a_waiter) {
  const auto ends = channel<int>(1, watched);
  auto waiter = begin(ends.rx.recv());
  io.stop();
  EXPECT_THROW(waiter.get(), task_cancelled);
  EXPECT_EQ(ends.tx.try_send(1), send_status::sent);
  EXPECT_EQ(ends.rx.try_recv(), 1);
}

TEST_F(channels, two_tasks_that_wake_each_other_for_ever_let_a_third_run) {
  const auto ping = channel<int>(1);
  const auto echo = [&]() -> task<> {
    while (true) co_await ping.tx.send(*co_await ping.rx.recv());
  };
  ASSERT_EQ(ping.tx.try_send(0), send_status::sent);
  const pool single{"single", {.threads = 1}};
  EXPECT_EQ(std::get<2>(block_on(single, when_any(echo, echo, after(1ms, 3)))), 3);
}

TEST_F(channels, named_waits_are_counted_and_timed) {
  const auto ends = channel<int>(0, "test.counted");
  const wait_stats before = waits_on("test.counted");
  EXPECT_THROW(static_cast<void>(ends.rx.blocking_recv({.timeout = 2ms})), timed_out);
  run(when_all(ends.rx.recv(), ends.tx.send(1)));
  const wait_stats now = waits_on("test.counted");
  EXPECT_EQ(now.count - before.count, 2);
  EXPECT_EQ(now.cancelled - before.cancelled, 1);
  EXPECT_EQ(now.waiting, 0);
  EXPECT_GE(now.time.max, 2ms);
  EXPECT_THAT(wait_snapshot(), ::testing::Contains(::testing::Field(&wait_stats::name, "test.counted")));
}

using broadcasts = two_executors;

TEST_F(broadcasts, every_receiver_gets_every_message_when_sends_wait) {
  broadcast<token> news{2};
  std::vector<join_handle<int>> readers;
  for (int i = 0; i < 4; ++i) {
    readers.push_back(spawn(cpu, [rx = news.subscribe(), leaves_at = i == 0 ? 100 : -1]() -> task<int> {
      int expected = 0;
      while (const auto message = co_await rx.recv()) {
        EXPECT_EQ(***message, expected++);
        EXPECT_EQ(message->missed, 0);
        if (expected == leaves_at) break;
      }
      co_return expected;
    }));
  }
  run([&]() -> task<> {
    for (int i = 0; i < 1000; ++i) EXPECT_TRUE(co_await news.send(std::make_unique<int>(i)));
  });
  news.close();
  EXPECT_EQ(readers[0].get(), 100);
  for (auto& each : std::span{readers}.subspan(1)) EXPECT_EQ(each.get(), 1000);
}

TEST_F(broadcasts, a_slow_receiver_learns_how_much_it_missed) {
  broadcast<int> news{2, when_slow::drop_oldest};
  const auto slow = news.subscribe();
  const auto quick = news.subscribe();
  for (int i = 0; i < 5; ++i) {
    ASSERT_EQ(news.try_send(i), send_status::sent);
    EXPECT_EQ(**quick.try_recv(), i);
  }
  const auto late = news.subscribe();
  const auto first = slow.try_recv();
  EXPECT_EQ(**first, 3);
  EXPECT_EQ(first->missed, 3);
  EXPECT_EQ(slow.try_recv()->missed, 0);
  EXPECT_FALSE(slow.try_recv());
  EXPECT_FALSE(late.try_recv());
}

TEST_F(broadcasts, a_cancelled_send_keeps_its_value_and_a_receiver_that_leaves_makes_room) {
  broadcast<token> news{1, when_slow::wait, watched};
  auto slow = news.subscribe();
  ASSERT_EQ(news.try_send(nullptr), send_status::sent);
  token job = std::make_unique<int>(1);
  EXPECT_THROW(run(with_timeout(1ms, news.send(std::move(job)))), timed_out);
  ASSERT_NE(job, nullptr);  // NOLINT(bugprone-use-after-move): moved only if sent.
  const auto later = news.subscribe();
  auto sending = begin(news.send(std::move(job)));
  slow = {};
  EXPECT_TRUE(sending.get());
  EXPECT_EQ(***later.try_recv(), 1);
  EXPECT_EQ(news.receivers(), 1);
}

TEST_F(broadcasts, receivers_outlive_it_and_messages_go_once_all_have_had_them) {
  const auto message = std::make_shared<int>();
  auto news = std::make_unique<broadcast<std::shared_ptr<int>>>(4);
  const auto rx = news->subscribe();
  ASSERT_EQ(news->try_send(message), send_status::sent);
  news.reset();
  EXPECT_TRUE(run(rx.recv()));
  EXPECT_EQ(message.use_count(), 1);
  EXPECT_FALSE(run(rx.recv()));
  EXPECT_THROW(broadcast<int>{0}, std::invalid_argument);
}

TEST(channel_items, may_copy_an_end_of_their_own_channel_as_they_move) {
  struct letter {
    const sender<letter> reply_to;
  };
  auto [tx, rx] = channel<letter>(4);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(tx.try_send(letter{tx}), send_status::sent);
  tx.reset();
  for (int i = 0; i < 3; ++i) {
    const std::optional<letter> received = rx.try_recv();
    EXPECT_TRUE(received && received->reply_to);
  }
  EXPECT_TRUE(rx.is_drained());
}

}  // namespace
}  // namespace heddle::testing
