// How served connections end: no request is cut short, and no reply is lost.
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <atomic>
#include <functional>

#include "io/io_fixture.hpp"

namespace heddle::io_tests {
namespace {

using conversation = std::function<task<>(tcp_stream&)>;

/// More than a client that does not read can hold, and less than the server's send buffer can.
constexpr std::size_t backed_up = 300'000;

int unacknowledged_bytes(const tcp_stream& stream) {
  int count = 0;
  EXPECT_EQ(::ioctl(stream.native_handle(), SIOCOUTQ, &count), 0);
  return count;
}

task<> repeat_lines(tcp_stream& client) {
  buffered_reader reader{client};
  while (const auto line = co_await reader.read_line()) co_await client.write_all(*line, "\n");
}

task<> reply_at_length(tcp_stream& client) {
  const std::string reply = pattern(backed_up);
  co_await client.write_all(reply);
}

class ServeEnding : public io_fixture {
 protected:
  ~ServeEnding() override {
    io.stop();
    handlers.stop();
    EXPECT_THAT(errors.entries(), ElementsAre());
  }

  void start_server(conversation talk, serve_options options = {.drain_timeout = 1h, .drain_ends_reads = true}) {
    start_server_on(handlers, std::move(talk), options);
  }

  void start_server_on(const executor& where, conversation talk, serve_options options) {
    tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
    address = listener.local_address();
    options.draining = &draining;
    const auto handler = [this, talk = std::move(talk)](tcp_stream client) -> task<> {
      ++begun;
      co_await talk(client);
      client.close();
      ++ended;
    };
    server = spawn(io, serve(where, std::move(listener), handler, options));
  }

  /// Returns once its handler has begun and the text has arrived.
  tcp_stream client_that_sent(std::string_view text) {
    const int before = begun;
    tcp_stream client = connect(address);
    client.set_receive_buffer_size(64 * 1024);
    write(client, text);
    wait_until([&] { return begun > before && unacknowledged_bytes(client) == 0; });
    return client;
  }

  /// Returns once the drain has sent away a client that was idle.
  void drain_past_an_idle_client() {
    tcp_stream idle = client_that_sent("");
    server.cancel();
    run(draining.wait());
    EXPECT_EQ(read(idle), "");
  }

  std::string read_rest(tcp_stream& client) { return block_on(io, read_to_end(client)); }
  void expect_server_to_end() { EXPECT_THROW(server.get(), task_cancelled); }

  error_log errors;
  event draining;
  std::atomic<int> begun{0};
  std::atomic<int> ended{0};
  loop handlers{"handlers"};
  socket_address address;
  join_handle<> server;
};

TEST_F(ServeEnding, DrainWaitsForALineThatHasBegun) {
  start_server(repeat_lines);
  tcp_stream client = client_that_sent("ping\ntransfer 10");
  EXPECT_EQ(read(client), "ping\n");
  drain_past_an_idle_client();
  write(client, "000\n");
  EXPECT_EQ(read_rest(client), "transfer 10000\n");
  expect_server_to_end();
}

TEST_F(ServeEnding, DrainWaitsForADelimitedRecordOffALoopToo) {
  const blocking_pool pool{"pool"};
  const auto repeat_records = [](tcp_stream& client) -> task<> {
    buffered_reader reader{client};
    while (const auto record = co_await reader.read_until(";;")) co_await client.write_all(*record);
  };
  start_server_on(pool, repeat_records, {.drain_timeout = 1h, .drain_ends_reads = true});
  tcp_stream client = client_that_sent("one;;two;");
  EXPECT_EQ(read(client), "one");
  drain_past_an_idle_client();
  write(client, ";");
  EXPECT_EQ(read_rest(client), "two");
  expect_server_to_end();
}

TEST_F(ServeEnding, ALineThatOutlastsTheDrainIsNotDelivered) {
  start_server(repeat_lines, {.drain_timeout = 20ms, .drain_ends_reads = true});
  tcp_stream client = client_that_sent("ping\ntransfer 10");
  EXPECT_EQ(read(client), "ping\n");
  server.cancel();
  EXPECT_EQ(read_rest(client), "");
  expect_server_to_end();
}

TEST_F(ServeEnding, DrainWaitsForTheBodyThatFollowsAHeader) {
  start_server([](tcp_stream& client) -> task<> {
    buffered_reader reader{client};
    while (true) {
      const std::string header = co_await reader.read_exactly(1);
      const std::string body = co_await reader.read_exactly(std::stoul(header));
      co_await client.write_all(body);
    }
  });
  tcp_stream client = client_that_sent("4");
  drain_past_an_idle_client();
  write(client, "body");
  EXPECT_EQ(read_rest(client), "body");
  expect_server_to_end();
}

TEST_F(ServeEnding, DrainWaitsForInputThatOnlyThePeerCanEnd) {
  start_server([](tcp_stream& client) -> task<> {
    const std::string upload = co_await read_to_end(client);
    co_await client.write_all(upload);
  });
  tcp_stream client = client_that_sent("first half, ");
  drain_past_an_idle_client();
  run(write_and_finish(client, "second half"));
  EXPECT_EQ(read_rest(client), "first half, second half");
  expect_server_to_end();
}

TEST_F(ServeEnding, DrainGivesAPlainReadNoFalseEnd) {
  start_server([](tcp_stream& client) -> task<> {
    while (!(co_await read_text(client)).empty()) co_await client.write_all("more");
    co_await client.write_all("that was all");
  });
  tcp_stream client = client_that_sent("part");
  EXPECT_EQ(read(client), "more");
  server.cancel();
  EXPECT_EQ(read_rest(client), "");
  expect_server_to_end();
}

TEST_F(ServeEnding, AHandlerCanTellTheDrainWhereItsRecordsEnd) {
  start_server([](tcp_stream& client) -> task<> {
    std::array<char, 1> byte{};
    while (co_await client.read_some(byte, read_position::between_records) != 0) {
      co_await client.write_all(byte);
      co_await client.read_some(byte, read_position::inside_record);
      co_await client.write_all(byte);
    }
    co_await client.write_all(" bye");
  });
  tcp_stream idle = client_that_sent("");
  tcp_stream client = client_that_sent("a");
  EXPECT_EQ(read(client), "a");
  server.cancel();
  EXPECT_EQ(read_rest(idle), " bye");
  write(client, "b");
  EXPECT_EQ(read_rest(client), "b bye");
  expect_server_to_end();
}

TEST_F(ServeEnding, DrainDeliversRepliesToASlowReaderThatSendsMore) {
  start_server(repeat_lines);
  std::string lines;
  while (lines.size() < backed_up) lines += std::string(999, 'x') + '\n';
  tcp_stream client = client_that_sent(lines);
  server.cancel();
  wait_until([&] { return ended == 1; });
  write(client, "too late\n");
  EXPECT_TRUE(read_rest(client) == lines);
  expect_server_to_end();
}

TEST_F(ServeEnding, AHandlerThatLeavesInputUnreadStillDeliversItsReply) {
  start_server(reply_at_length, {});
  tcp_stream client = client_that_sent("never read");
  wait_until([&] { return ended == 1; });
  write(client, pattern(large));
  EXPECT_TRUE(read_rest(client) == pattern(backed_up));
}

TEST_F(ServeEnding, AHandlerThatIsCutOffStillDeliversWhatItWrote) {
  event replied;
  start_server(
      [&](tcp_stream& client) -> task<> {
        co_await reply_at_length(client);
        replied.set();
        co_await sleep_for(forever);
      },
      {});
  tcp_stream client = client_that_sent("never read");
  run(replied.wait());
  server.cancel();
  expect_server_to_end();
  EXPECT_TRUE(read_rest(client) == pattern(backed_up));
}

TEST_F(ServeEnding, LingeringEndsWithTheDrain) {
  start_server(reply_at_length, {.drain_timeout = 20ms, .linger_timeout = 1h});
  tcp_stream client = client_that_sent("never read");
  wait_until([&] { return ended == 1; });
  server.cancel();
  expect_server_to_end();
  EXPECT_TRUE(read_rest(client) == pattern(backed_up));
}

TEST_F(ServeEnding, AClientThatNeverReadsHoldsItsPlaceOnlyUntilTheLimit) {
  start_server(reply_at_length, {.max_connections = 1, .linger_timeout = 20ms});
  const auto began = clock::now();
  const tcp_stream deaf = client_that_sent("");
  tcp_stream next = client_that_sent("");
  EXPECT_GE(clock::now() - began, 20ms);
  EXPECT_TRUE(read_rest(next) == pattern(backed_up));
}

TEST_F(ServeEnding, AClientThatClosesFirstIsNotLingeredFor) {
  start_server(repeat_lines);
  tcp_stream client = client_that_sent("ping\n");
  client.shutdown_write();
  EXPECT_EQ(read_rest(client), "ping\n");
  server.cancel();
  expect_server_to_end();
  EXPECT_EQ(handlers.stats().tasks_created, 1U);
}

TEST_F(ServeEnding, AHandlerCanStillResetItsConnection) {
  start_server([](tcp_stream& client) -> task<> {
    co_await read_text(client);  // A reset before this could fail the client's connect instead.
    co_await client.write_all("go away");
    const ::linger at_once{.l_onoff = 1, .l_linger = 0};
    EXPECT_EQ(::setsockopt(client.native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once), 0);
  });
  tcp_stream client = connect(address);
  write(client, "!");
  EXPECT_THAT([&] { read_rest(client); }, FailsWith(std::errc::connection_reset, "read from"));
}

}  // namespace
}  // namespace heddle::io_tests
