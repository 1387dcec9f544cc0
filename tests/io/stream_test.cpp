#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <optional>
#include <random>
#include <span>

#include "io/io_fixture.hpp"

namespace heddle::io_tests {
namespace {

class Stream : public io_fixture {
 protected:
  Stream() { std::tie(client, server) = connected_pair(); }

  tcp_stream client;
  tcp_stream server;
};

TEST_F(Stream, CarriesLargeDataOverIpv4AndIpv6) {
  const std::string data = pattern(large);
  for (const char* address : {"127.0.0.1:0", "[::1]:0"}) {
    std::tie(client, server) = connected_pair(address);
    auto writer = spawn(io, write_and_finish(client, data));
    EXPECT_TRUE(block_on(io, read_to_end(server)) == data);
    writer.get();
    EXPECT_EQ(client.bytes_written(), large);
    EXPECT_EQ(server.bytes_read(), large);
    EXPECT_EQ(server.peer(), client.local_address());
  }
}

TEST_F(Stream, TakesEveryKindOfBuffer) {
  const char* pointer = "b";
  const std::array bytes{std::byte{'d'}};
  run(client.write_all("a"));
  run(client.write_all(pointer));
  run(client.write_all(std::string{"c"}));
  run(client.write_all(std::span{bytes}));
  run(client.write_all(""));
  run(client.write_all(std::vector<unsigned char>{'e', 0}));
  client.close();
  EXPECT_EQ(block_on(io, read_to_end(server)), std::string("abcde\0", 6));
}

TEST_F(Stream, DropsNoZeroButALiteralsLast) {
  struct header {
    char bytes[4];
  };
  header changing{{0, 0, 1, 0}};
  const header& fixed = changing;
  static constexpr char magic[]{0, 2};
  run(client.write_all(changing.bytes));
  run(client.write_all(std::span{fixed.bytes}));
  run(client.write_all(magic));
  run(client.write_all("a\0", u8"b", changing.bytes));
  run(client.write_all("1", "2", "3", "4", "5", "6", "7", "8", "9", "a", "b", "c", changing.bytes));
  client.close();
  const std::string whole{changing.bytes, 4};
  EXPECT_EQ(block_on(io, read_to_end(server)),
            whole + whole + std::string("\0\2a\0b", 5) + whole + "123456789abc" + whole);
}

TEST_F(Stream, GathersAnyNumberOfPieces) {
  const std::string data = pattern(large);
  std::vector<std::string_view> pieces;
  for (std::size_t at = 0; at < large; at += pieces.back().size()) {
    pieces.push_back(std::string_view{data}.substr(at, pieces.size() % 1500));
  }
  auto reader = spawn(io, read_to_end(server));
  run(client.write_all("head", std::string{"er"}, ""));
  run(client.write_all(pieces));
  run(client.write_all(std::vector<std::string>{}));
  client.shutdown_write();
  EXPECT_TRUE(reader.get() == "header" + data);
}

TEST_F(Stream, ReadsOnAfterShuttingDownWriting) {
  client.shutdown_write();
  EXPECT_EQ(read(server), "");
  write(server, "reply");
  EXPECT_EQ(read(client), "reply");
}

TEST_F(Stream, SeesAnEndThatArrivedWithTheLastBytes) {
  auto reader = start(read_to_end(server));
  run([](tcp_stream& stream) -> task<> {
    EXPECT_EQ(::send(stream.native_handle(), "last", 4, 0), 4);
    stream.shutdown_write();
    co_return;
  }(client));
  EXPECT_EQ(reader.get(), "last");
}

TEST_F(Stream, ReadsPastUrgentData) {
  buffered_reader input{server};
  auto reader = start(input.read_exactly(4));
  run([](int socket) -> task<> {
    EXPECT_EQ(::send(socket, "ab!", 3, MSG_OOB), 3);
    EXPECT_EQ(::send(socket, "cd", 2, 0), 2);
    co_return;
  }(client.native_handle()));
  EXPECT_EQ(reader.get(), "abcd");
}

TEST_F(Stream, TryReadNeverWaits) {
  std::array<char, 8> buffer{};
  EXPECT_EQ(server.try_read(buffer), std::nullopt);
  write(client, "abc");
  wait_until([&] { return server.try_read(buffer) == 3U; });
  client.close();
  wait_until([&] { return server.try_read(buffer) == 0U; });
  EXPECT_STREQ(buffer.data(), "abc");
}

TEST_F(Stream, StartsWithNoDelayAndCloseOnExec) {
  for (tcp_stream* stream : {&client, &server}) {
    EXPECT_NE(stream->option(IPPROTO_TCP, TCP_NODELAY), 0);
    EXPECT_EQ(::fcntl(stream->native_handle(), F_GETFD), FD_CLOEXEC);
  }
  client.set_no_delay(false);
  client.set_keep_alive(1500ms);
  EXPECT_EQ(client.option(IPPROTO_TCP, TCP_NODELAY), 0);
  EXPECT_EQ(client.option(IPPROTO_TCP, TCP_KEEPIDLE), 2);
  EXPECT_NE(client.option(SOL_SOCKET, SO_KEEPALIVE), 0);
  EXPECT_THAT([&] { client.set_option(IPPROTO_TCP, -1, 0); },
              FailsWith(std::errc::no_protocol_option, client.peer().to_string()));
}

TEST_F(Stream, NamesMisuse) {
  auto reader = start(read_text(server));
  EXPECT_THAT([&] { read(server); }, throws_with<std::logic_error>("one reader"));
  write(client, "first");
  EXPECT_EQ(reader.get(), "first");

  const std::string data = pattern(large);
  auto writer = start(write_and_finish(client, data));
  EXPECT_THAT([&] { write(client, "x"); }, throws_with<std::logic_error>("one writer"));
  EXPECT_TRUE(block_on(io, read_to_end(server)) == data);
  writer.get();

  EXPECT_THROW(static_cast<void>(server.read_some(std::span<char>{})), std::invalid_argument);
  EXPECT_THAT([] { tcp_stream{}.shutdown_write(); }, throws_with<std::logic_error>("empty"));
}

TEST_F(Stream, WritingToAClosedPeerFailsWithoutSigpipe) {
  // Only a thread that has SIGPIPE blocked, as a loop does, can be asked whether it was sent.
  const auto is_sigpipe_pending = [] {
    sigset_t pending;
    ::sigpending(&pending);
    return ::sigismember(&pending, SIGPIPE) == 1;
  };
  auto [near, far] = unix_stream::pair();
  server.close();
  far.close();
  for (stream_socket* stream : std::initializer_list<stream_socket*>{&client, &near}) {
    EXPECT_THROW(wait_until([&] { return write(*stream, "x"), false; }), std::system_error);
    const auto is_broken = FailsWith(std::errc::broken_pipe, "write to " + stream->peer().to_string());
    EXPECT_THAT([&] { write(*stream, "x"); }, is_broken);
    EXPECT_THAT([&] { run(stream->write_all("x", "y")); }, is_broken);
  }
  EXPECT_FALSE(block_on(io, is_sigpipe_pending));
}

TEST_F(Stream, FailsAtOnceUnderALongTimeout) {
  write(server, "unread, so that closing resets");
  std::array<char, 1> first{};
  block_on(io, client.read_some(first));
  client.close();
  EXPECT_THAT([&] { block_on(io, with_timeout(1h, read_text(server))); },
              FailsWith(std::errc::connection_reset, "read from " + server.peer().to_string()));
}

// Closing

TEST_F(Stream, ClosingEndsAPendingReadFromAnyThread) {
  const std::vector<std::function<void()>> ways{
      [&] { server.close(); },
      [&] { server = {}; },
      [&] { io.post([&] { server.close(); }); },
      [&] { io.post([&] { server = {}; }); },
  };
  for (const auto& close : ways) {
    std::tie(client, server) = connected_pair();
    auto reader = start(read_text(server));
    close();
    EXPECT_THAT([&] { reader.get(); }, FailsWith(std::errc::bad_file_descriptor, "was closed"));
    EXPECT_EQ(read(client), "");
    EXPECT_FALSE(server.is_open());
  }
}

TEST_F(Stream, ClosingEndsAReaderAndAWriterOnDifferentLoops) {
  const loop other{"other"};
  const std::string data = pattern(large);
  auto reader = start(read_text(client));
  auto writer = spawn(other, write_and_finish(client, data));
  wait_until([&] { return client.bytes_written() != 0; });
  client.close();
  EXPECT_THROW(reader.get(), std::system_error);
  EXPECT_THROW(writer.get(), std::system_error);
  EXPECT_EQ(block_on(io, read_to_end(server)).size(), client.bytes_written());
  EXPECT_THAT([&] { write(client, "x"); }, FailsWith(std::errc::bad_file_descriptor, "was closed"));
}

TEST_F(Stream, ClosingRacesSafelyWithStartingAndFinishing) {
  const blocking_pool pool{"pool"};
  for (int round = 0; round < 200; ++round) {
    auto [near, far] = unix_stream::pair();
    auto reader = spawn(round % 2 == 0 ? executor{io} : executor{pool}, read_to_end(near));
    if (round % 4 < 2) write(far, "x");
    near.close();
    EXPECT_THAT([&] { reader.get(); }, FailsWith(std::errc::bad_file_descriptor, "was closed"));
  }
}

// Cancellation

TEST_F(Stream, CancelledReadLeavesItsBufferAlone) {
  std::array<char, 4> buffer{};
  auto reader = start<std::size_t>(server.read_some(buffer));
  reader.cancel();
  EXPECT_THROW(reader.get(), task_cancelled);
  buffer.fill('-');
  write(client, "data");
  EXPECT_EQ(read(server), "data");
  EXPECT_THAT(buffer, ::testing::Each('-'));
}

TEST_F(Stream, CancellingAroundCompletionGivesExactlyOneOutcome) {
  const blocking_pool pool{"pool"};
  std::minstd_rand random{1};
  for (int round = 0; round < 600; ++round) {
    const std::string sent = std::to_string(round);
    auto reader = spawn(round % 2 == 0 ? executor{io} : executor{pool}, read_text(server));
    std::array<std::function<void()>, 2> steps{
        [&] { reader.cancel(); }, [&] { EXPECT_GT(::send(client.native_handle(), sent.data(), sent.size(), 0), 0); }};
    std::ranges::shuffle(steps, random);
    for (const auto& step : steps) {
      if (random() % 2 == 0) std::this_thread::sleep_for(std::chrono::microseconds{random() % 50});
      step();
    }
    try {
      ASSERT_EQ(reader.get(), sent);
    } catch (const task_cancelled&) {
      ASSERT_EQ(read(server), sent);
    }
  }
}

task<std::string> read_with_random_timeouts(stream_socket& stream, std::atomic<int>& timeouts) {
  std::minstd_rand random{2};
  std::string all;
  for (std::array<char, 64> buffer{};;) {
    try {
      const std::size_t count =
          co_await with_timeout(std::chrono::microseconds{random() % 400}, stream.read_some(buffer));
      if (count == 0) co_return all;
      all.append(buffer.data(), count);
    } catch (const timed_out&) {
      ++timeouts;
    }
  }
}

TEST_F(Stream, RandomTimeoutsLoseNoByte) {
  const std::string data = pattern(30000);
  std::atomic<int> timeouts{0};
  auto reader = spawn(io, read_with_random_timeouts(server, timeouts));
  wait_until([&] { return timeouts > 0; });
  for (std::size_t at = 0; at < data.size(); at += 100) {
    ASSERT_EQ(::send(client.native_handle(), &data[at], 100, 0), 100);
    std::this_thread::sleep_for(std::chrono::microseconds{at % 1300});
  }
  client.close();
  EXPECT_TRUE(reader.get() == data);
}

task<std::size_t> count_until_cancelled(task<> write) {
  try {
    co_await std::move(write);
  } catch (const write_cancelled& stop) {
    co_return stop.bytes_written();
  }
  co_return 0;
}

TEST_F(Stream, CancelledWriteTellsHowFarItGot) {
  const std::string data = pattern(large);
  for (const bool gathered : {false, true}) {
    std::tie(client, server) = connected_pair();
    auto writer = start(count_until_cancelled(gathered ? client.write_all("", data) : task<>{client.write_all(data)}));
    wait_until([&] { return client.bytes_written() != 0; });
    writer.cancel();
    const std::size_t written = writer.get();
    EXPECT_EQ(written, client.bytes_written());
    client.close();
    EXPECT_TRUE(block_on(io, read_to_end(server)) == data.substr(0, written));
  }
}

TEST_F(Stream, ABlockedWriteToAHalfClosedPeerCanBeCancelled) {
  const std::string data = pattern(large);
  for (int round = 0; round < 40; ++round) {
    std::tie(client, server) = connected_pair();
    server.shutdown_write();
    EXPECT_THROW(run(with_timeout(round * 25us, client.write_all(data))), timed_out);
  }
}

TEST_F(Stream, TimedOutWriteCanBeResumed) {
  const std::string data = pattern(large);
  EXPECT_THROW(run(with_timeout(20ms, client.write_all(data))), timed_out);
  auto writer = spawn(io, write_and_finish(client, std::string_view{data}.substr(client.bytes_written())));
  EXPECT_TRUE(block_on(io, read_to_end(server)) == data);
  writer.get();
}

// Idle timeout

TEST_F(Stream, IdleTimeoutFailsAWaitAndLeavesTheStreamUsable) {
  server.set_idle_timeout(20ms);
  const auto began = clock::now();
  EXPECT_THAT([&] { read(server); }, FailsWith(std::errc::timed_out, server.peer().to_string()));
  EXPECT_GE(clock::now() - began, 20ms);
  server.set_idle_timeout({});
  write(client, "late");
  EXPECT_EQ(read(server), "late");

  client.set_idle_timeout(20ms);
  EXPECT_THAT([&] { write(client, pattern(large)); }, FailsWith(std::errc::timed_out, "write to"));
}

TEST_F(Stream, ProgressInTheOtherDirectionResetsTheIdleTimeout) {
  const loop other{"other"};
  server.set_idle_timeout(100ms);
  auto reader = start(read_text(server));
  clock::time_point reset_after;
  for (int beat = 0; beat < 15; ++beat) {
    const auto before = clock::now();
    block_on(other, server.write_all("."));
    run(sleep_for(10ms));  // Lets the reader end, if it had timed out before this write.
    if (!reader.is_done()) reset_after = before;
  }
  EXPECT_THROW(reader.get(), std::system_error);
  EXPECT_GE(clock::now(), reset_after + 100ms);
  EXPECT_EQ(server.bytes_written(), 15U);
}

// Executors

TEST_F(Stream, MovesBetweenExecutorsAndOutlivesThem) {
  auto echoing = spawn(io, echo(std::move(server)));
  const loop first{"first"};
  const blocking_pool pool{"pool"};
  const auto exchange_on = [&](const executor& where, int times) {
    for (int round = 0; round < times; ++round) {
      auto reader = spawn(where, read_text(client));
      block_on(where, client.write_all("ping"));
      ASSERT_EQ(reader.get(), "ping");
    }
  };
  auto [quiet, unused] = unix_stream::pair();
  auto keeps_first_polling = spawn(first, read_text(quiet));
  for (int round = 0; round < 3; ++round) {
    exchange_on(first, 2);
    exchange_on(loop{"short-lived"}, 20);
    exchange_on(pool, 20);
  }
  client.close();
  echoing.get();
  unused.close();
  EXPECT_EQ(keeps_first_polling.get(), "");
}

TEST_F(Stream, ReadsOnOneLoopWhileWritingOnAnother) {
  loop_pool shards{"shard", 2};
  const std::string data = pattern(large);
  auto echoing = spawn(io, echo(std::move(server)));
  auto writer = spawn(shards[0], write_and_finish(client, data));
  EXPECT_TRUE(block_on(shards[1], read_to_end(client)) == data);
  writer.get();
  echoing.get();
}

TEST_F(Stream, StoppingALoopCancelsItsReadsAndLosesNothing) {
  loop other{"other"};
  auto reader = spawn(other, read_text(server));
  block_on(other, yield());
  other.stop();
  EXPECT_THROW(reader.get(), task_cancelled);
  write(client, "kept");
  EXPECT_EQ(read(server), "kept");
}

TEST_F(Stream, ManyWaitingReadersAllFinish) {
  constexpr std::size_t count = 400;  // More than a ring's submission queue, or one epoll batch.
  std::vector<std::pair<unix_stream, unix_stream>> pairs(count);
  std::vector<task<std::string>> reads;
  for (auto& ends : pairs) reads.push_back(read_text((ends = unix_stream::pair()).first));
  auto readers = start<std::vector<std::string>>(when_all(std::move(reads)));
  block_on(io, [&] {
    for (auto& ends : pairs) EXPECT_EQ(::send(ends.second.native_handle(), "x", 1, 0), 1);
  });
  EXPECT_EQ(readers.get(), std::vector<std::string>(count, "x"));
}

// Fairness

TEST_F(Stream, IsServedWhileItsLoopIsFloodedWithPosts) {
  const std::function<void()> flood = [&] { io.post([&flood] { flood(); }, priority::high); };
  for (int chain = 0; chain < 64; ++chain) flood();
  auto echoing = spawn(io, echo(std::move(server)));
  for (int round = 0; round < 20; ++round) {
    write(client, "ping");
    EXPECT_EQ(read(client), "ping");
  }
  io.stop();
}

TEST_F(Stream, OneThatIsAlwaysReadyDoesNotStarveOthers) {
  auto [ended, gone] = unix_stream::pair();
  gone.close();
  auto greedy = spawn(io, [](unix_stream& stream) -> task<> {
    for (std::array<char, 1> buffer{};;) co_await stream.read_some(buffer);
  }(ended));
  auto reader = spawn(io, read_text(server));
  run(sleep_for(1ms));
  write(client, "served");
  EXPECT_EQ(reader.get(), "served");
  greedy.cancel();
  EXPECT_THROW(greedy.get(), task_cancelled);
}

}  // namespace
}  // namespace heddle::io_tests
