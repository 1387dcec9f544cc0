#include <atomic>
#include <stdexcept>

#include "io/io_fixture.hpp"

namespace heddle::io_tests {
namespace {

/// Answers each message with its executor's name, and throws if told to.
task<> tell_executor(stream_socket stream) {
  for (std::string message; !(message = co_await read_text(stream)).empty();) {
    if (message == "throw") throw std::runtime_error{"asked to"};
    const std::string name = executor::current().name();
    co_await stream.write_all(name);
  }
}

class Serve : public io_fixture {
 protected:
  ~Serve() override { io.stop(); }

  void start_server(const serve_options& options = {}) {
    server = spawn(io, serve(shards, std::move(listener), tell_executor, options));
  }

  std::string ask(stream_socket& client) {
    write(client, "where");
    return read(client);
  }

  /// A client whose handler is running.
  tcp_stream served_client() {
    tcp_stream client = connect(address);
    EXPECT_NE(ask(client), "");
    return client;
  }

  std::string executor_of_new_client() {
    tcp_stream client = connect(address);
    return ask(client);
  }

  error_log errors;
  loop_pool shards{"shard", 2};
  tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
  socket_address address = listener.local_address();
  join_handle<> server;
};

TEST_F(Serve, PlacesConnectionsInTurn) {
  start_server();
  const std::string first = executor_of_new_client();
  EXPECT_NE(executor_of_new_client(), first);
  EXPECT_EQ(executor_of_new_client(), first);
}

TEST_F(Serve, PlacesConnectionsByKey) {
  start_server({.key = by_peer_host});
  for (int round = 0; round < 4; ++round) {
    EXPECT_EQ(executor_of_new_client(), shards.for_key(by_peer_host(address)).name());
  }
}

TEST_F(Serve, RunsOnOneExecutorAndOverUnixSockets) {
  const temporary_folder folder;
  const blocking_pool pool{"pool"};
  server = spawn(io, serve(pool, unix_listener::bind(folder / "socket"),
                           [greeting = std::string{"a capture that outlives the call"}](unix_stream& stream) -> task<> {
                             co_await yield();
                             co_await stream.write_all(greeting);
                           }));
  unix_stream client = block_on(io, unix_stream::connect(folder / "socket"));
  EXPECT_EQ(block_on(io, read_to_end(client)), "a capture that outlives the call");
}

TEST_F(Serve, AFailureIsReportedOnceAndTouchesNoOther) {
  start_server({.name = "client"});
  tcp_stream bystander = served_client();
  tcp_stream failing = connect(address);
  write(failing, "throw");
  EXPECT_EQ(read(failing), "");
  EXPECT_NE(ask(bystander), "");
  EXPECT_NE(executor_of_new_client(), "");
  server.cancel();
  EXPECT_THROW(server.get(), task_cancelled);
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("/client: asked to")));
}

TEST_F(Serve, ClientsOverTheCapWaitTheirTurn) {
  start_server({.max_connections = 2});
  tcp_stream first = served_client();
  const tcp_stream second = served_client();
  tcp_stream third = connect(address);
  write(third, "where");
  EXPECT_THROW(block_on(io, with_timeout(30ms, read_text(third))), timed_out);
  first.close();
  EXPECT_NE(read(third), "");
}

TEST_F(Serve, RefusesACapOfZero) {
  start_server({.max_connections = 0});
  EXPECT_THROW(server.get(), std::invalid_argument);
}

TEST_F(Serve, CancellationReachesHandlersAndFreesThePort) {
  start_server();
  tcp_stream client = served_client();
  server.cancel();
  EXPECT_THROW(server.get(), task_cancelled);
  EXPECT_EQ(read(client), "");
  EXPECT_EQ(tcp_listener::bind(address).local_address(), address);
  EXPECT_THAT(errors.entries(), ElementsAre());
}

TEST_F(Serve, DrainLetsHandlersFinishButTakesNoNewClient) {
  event draining;
  start_server({.drain_timeout = 1h, .draining = &draining});
  tcp_stream client = served_client();
  server.cancel();
  run(draining.wait());
  EXPECT_THROW(connect(address), std::system_error);
  EXPECT_NE(ask(client), "");
  EXPECT_FALSE(server.is_done());
  client.close();
  EXPECT_THROW(server.get(), task_cancelled);
}

TEST_F(Serve, DrainCancelsHandlersAtItsLimit) {
  start_server({.drain_timeout = 30ms});
  tcp_stream client = served_client();
  const auto began = clock::now();
  server.cancel();
  EXPECT_THROW(server.get(), task_cancelled);
  EXPECT_GE(clock::now() - began, 30ms);
  EXPECT_EQ(read(client), "");
}

TEST_F(Serve, DrainCanEndReadsAfterWhatHasArrived) {
  event draining;
  event accepted;
  const auto late_echo = [&](tcp_stream stream) -> task<> {
    accepted.set();
    co_await draining.wait();
    co_await echo(std::move(stream));
  };
  server = spawn(io, serve(shards, std::move(listener), late_echo,
                           {.drain_timeout = 1h, .drain_ends_reads = true, .draining = &draining}));
  tcp_stream client = connect(address);
  write(client, "sent in time");
  run(accepted.wait());
  server.cancel();
  EXPECT_EQ(block_on(io, read_to_end(client)), "sent in time");
  EXPECT_THROW(server.get(), task_cancelled);
}

TEST_F(Serve, AnAcceptedConnectionReachesItsHandlerEvenIfCancelledFirst) {
  std::atomic<int> handled{0};

  const auto count = [&](tcp_stream) -> task<> {
    ++handled;
    co_return;
  };
  const executor busy = shards[0];
  blocker held{busy};
  server = spawn(io, serve(busy, std::move(listener), count, {.name = "counted"}));
  const tcp_stream client = connect(address);
  wait_until([&] { return busy.stats().tasks_created == 1; });
  server.cancel();
  run(sleep_for(5ms));
  held.release();
  EXPECT_THROW(server.get(), task_cancelled);
  EXPECT_EQ(handled, 1);
}

TEST_F(Serve, ConnectionsOfAStoppedLoopAreStillServed) {
  loop stopped{"stopped"};
  stopped.stop();
  server = spawn(io, serve(stopped, std::move(listener), tell_executor));
  EXPECT_EQ(executor_of_new_client(), "io");
  EXPECT_EQ(executor_of_new_client(), "io");
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("\"stopped\" has stopped")));
}

TEST_F(Serve, ChurnLeaksNothing) {
  start_server({.max_connections = 3});
  const auto descriptors = open_descriptor_count();
  for (int round = 0; round < 200; ++round) served_client();
  server.cancel();
  EXPECT_THROW(server.get(), task_cancelled);
  EXPECT_EQ(open_descriptor_count(), descriptors - 1);
  for (std::size_t index = 0; index < shards.size(); ++index) EXPECT_EQ(shards[index].stats().tasks_live, 0U);
}

}  // namespace
}  // namespace heddle::io_tests
