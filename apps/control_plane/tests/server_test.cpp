#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "client/child_process.hpp"
#include "client/redis_client.hpp"
#include "support/support.hpp"

namespace control_plane {
namespace {

using namespace std::literals;
using heddle::testing::eventually;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

std::vector<std::string> replies_until_closed(redis_client& client) {
  std::vector<std::string> replies;
  for (std::string reply = client.receive(); reply != redis_client::closed; reply = client.receive()) {
    replies.push_back(std::move(reply));
  }
  return replies;
}

/// Runs the real binary. Every test ends by checking that it stops cleanly and has reported nothing.
class server : public testing::Test {
 protected:
  void start(std::vector<std::string> flags) {
    // How long a step takes is for the machine to say, so only a hang may be reported.
    flags.insert(flags.begin(), {"--shards", "3", "--preload-tasks", "1000", "--watchdog-ms", "30000"});
    process_.emplace(std::move(flags));
  }

  server_process& process() {
    if (!process_) start({});
    return *process_;
  }

  void expect_clean_exit() {
    const child_process::ending end = process().wait();
    process_.reset();
    EXPECT_EQ(end.status, 0);
    EXPECT_EQ(end.output, "");
  }

  void TearDown() override {
    if (!process_) return;
    process_->signal(SIGTERM);
    expect_clean_exit();
  }

  redis_client connect() { return redis_client{process().port()}; }

  /// Sends `bytes`, half-closes, and returns every reply.
  std::vector<std::string> exchange(std::string_view bytes) {
    redis_client client = connect();
    client.send(bytes);
    ::shutdown(client.descriptor(), SHUT_WR);
    return replies_until_closed(client);
  }

  /// The output of a shell command, in which $PORT is the server's port.
  std::string shell(std::string_view command) {
    const auto end = child_process{{"sh", "-c", fmt::format("PORT={}; {}", process().port(), command)}}.wait();
    EXPECT_EQ(end.status, 0) << end.output;
    return end.output;
  }

  std::size_t peak_memory_mib() {
    std::ifstream status{fmt::format("/proc/{}/status", process().id())};
    std::string word;
    while (status >> word && word != "VmHWM:") continue;
    std::size_t kib = 0;
    EXPECT_TRUE(status >> kib);
    return kib >> 10U;
  }

 private:
  std::optional<server_process> process_;
};

TEST_F(server, answers_key_value_commands_in_order_and_in_any_letter_case) {
  EXPECT_THAT(exchange("set a 1\nSET b \"x y\"\r\n\n Incr  a\nping\nGET a\ngEt b\nincr b\nECHO hi\nPING there\n"
                       "DEL a b a c\nGET a\nSET n 9223372036854775807\nINCR n\n"),
              ElementsAre("OK", "OK", "2", "PONG", "2", "x y", "ERR value is not an integer or out of range", "hi",
                          "there", "2", "(nil)", "OK", "ERR increment or decrement would overflow"));
}

TEST_F(server, stores_large_binary_values_for_every_connection) {
  const std::string key = "k\r\n\0"s;
  const std::string value = repeated("\0\r\n$\xff"s, 1'000'000);
  EXPECT_EQ(connect().call({"SET", key, value}), "OK");
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(connect().call({"GET", key}) == value);
}

TEST_F(server, names_a_bad_command_and_carries_on) {
  EXPECT_THAT(exchange("SET k v\nGET\nSET k w EX 10\n\"no\\r\\n+OK\" a\nNODE.BEAT ''\nCONFIG SET a b\nGET k\n"),
              ElementsAre("OK", "ERR wrong number of arguments for 'get' command",
                          "ERR syntax error: SET option 'EX' is not supported",
                          R"(ERR unknown command 'no\x0d\x0a+OK', with args beginning with: 'a' )",
                          "ERR node id is empty", StartsWith("ERR unknown subcommand 'SET'"), "v"));
}

TEST_F(server, runs_nothing_after_quit_or_an_http_request) {
  EXPECT_THAT(exchange("INCR n\nQUIT\nINCR n\n"), ElementsAre("1", "OK"));
  EXPECT_THAT(exchange("POST / HTTP/1.1\r\n\r\nINCR n\r\n"), ElementsAre(HasSubstr("HTTP")));
  EXPECT_EQ(connect().call({"GET", "n"}), "1");
}

TEST_F(server, does_not_run_a_request_that_was_cut_short) {
  EXPECT_THAT(exchange("SET k v\nDEL k"), ElementsAre("OK", HasSubstr("so it was not run")));
  EXPECT_EQ(connect().call({"GET", "k"}), "v");
}

TEST_F(server, delivers_a_protocol_error_after_earlier_replies_and_spares_other_clients) {
  redis_client other = connect();
  redis_client client = connect();
  client.send("INCR n\r\n*1\r\n$4000000000\r\n");
  EXPECT_THAT(replies_until_closed(client), ElementsAre("1", StartsWith("ERR Protocol error: invalid bulk length")));
  EXPECT_EQ(other.call({"INCR", "n"}), "2");
}

TEST_F(server, delivers_the_error_to_a_client_that_sends_all_of_an_oversized_request) {
  EXPECT_THAT(connect().call({"SET", "k", std::string(std::size_t{33} << 20U, 'x')}), HasSubstr("limit of 33554432"));
}

TEST_F(server, answers_a_pipeline_that_is_sent_whole_before_any_reply_is_read) {
  const std::string text(100'000, 'x');
  redis_client client = connect();
  client.send(repeated(redis_client::encode({"ECHO", text}), 150));
  for (int i = 0; i < 150; ++i) ASSERT_TRUE(client.receive() == text);
}

TEST_F(server, holds_little_for_a_client_that_does_not_read) {
  const std::string value(std::size_t{1} << 20U, 'x');
  redis_client other = connect();
  EXPECT_EQ(other.call({"SET", "k", value}), "OK");
  const std::size_t before = peak_memory_mib();

  redis_client greedy = connect();
  greedy.send(repeated("GET k\n", 2000));
  EXPECT_TRUE(greedy.receive() == value);
  for (int i = 0; i < 200; ++i) ASSERT_EQ(other.call({"PING"}), "PONG");
  EXPECT_LT(peak_memory_mib() - before, 500U);  // Of 2000, with room for a sanitizer's shadow memory.
}

TEST_F(server, tells_a_client_whose_pipeline_could_never_be_sent_whole) {
  start({"--stall-timeout-ms", "20"});
  const std::string text(std::size_t{1} << 20U, 'x');
  redis_client client = connect();
  client.send(repeated(redis_client::encode({"INCR", "n"}) + redis_client::encode({"ECHO", text}), 128));
  const std::vector<std::string> replies = replies_until_closed(client);
  ASSERT_GT(replies.size(), 32U);
  EXPECT_THAT(replies.back(), HasSubstr("replies stayed unread"));
  EXPECT_EQ(connect().call({"GET", "n"}), std::to_string(replies.size() / 2));  // All that ran was answered.
}

TEST_F(server, goes_on_when_a_client_over_the_limit_reads_again) {
  const std::string value(std::size_t{1} << 20U, 'x');
  redis_client client = connect();
  EXPECT_EQ(client.call({"SET", "k", value}), "OK");
  client.send(repeated("GET k\n", 50));
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(client.receive() == value);
  EXPECT_EQ(client.call({"PING"}), "PONG");
}

TEST_F(server, loses_no_increment_among_concurrent_clients) {
  const int port = process().port();
  const auto increment = [port] {
    redis_client client{port};
    client.send(repeated("INCR a\nINCR b\nINCR c\n", 1000) + "QUIT\n");
    EXPECT_EQ(replies_until_closed(client).size(), 3001U);
  };
  std::vector<std::jthread> clients(4);
  for (std::jthread& client : clients) client = std::jthread{increment};
  clients.clear();
  EXPECT_THAT(exchange("GET a\nGET b\nGET c\n"), ElementsAre("4000", "4000", "4000"));
}

TEST_F(server, adds_and_finds_tasks) {
  EXPECT_THAT(exchange("TASK.ADD nightly backup\ntask.query BACKUP\nTASK.QUERY nowhere\nTASK.QUERY\n"),
              ElementsAre("1001", "[1, [[1001, nightly backup]]]", "[0, []]", StartsWith("[1001, ")));
}

TEST_F(server, follows_redis_while_subscribed) {
  EXPECT_THAT(exchange("UNSUBSCRIBE\nSUBSCRIBE a b\nPING\nGET k\nUNSUBSCRIBE c\nUNSUBSCRIBE\nGET k\nPING\n"),
              ElementsAre("[unsubscribe, (nil), 0]", "[subscribe, a, 1]", "[subscribe, b, 2]", "[pong, ]",
                          StartsWith("ERR Can't execute 'get'"), "[unsubscribe, c, 2]", "[unsubscribe, a, 1]",
                          "[unsubscribe, b, 0]", "(nil)", "PONG"));
}

TEST_F(server, forgets_a_subscriber_that_disconnects) {
  redis_client sender = connect();
  {
    redis_client listener = connect();
    EXPECT_EQ(listener.call({"SUBSCRIBE", "news"}), "[subscribe, news, 1]");
    EXPECT_EQ(sender.call({"PUBLISH", "news", "hello"}), "1");
    EXPECT_EQ(listener.receive(), "[message, news, hello]");
  }
  EXPECT_TRUE(eventually([&] { return sender.call({"PUBLISH", "news", ""}) == "0"; }));
}

TEST_F(server, a_slow_subscriber_hurts_only_itself) {
  redis_client slow = connect();
  redis_client quick = connect();
  redis_client sender = connect();
  slow.call({"SUBSCRIBE", "c"});
  quick.call({"SUBSCRIBE", "c"});
  const std::string payload(std::size_t{1} << 20U, 'x');
  std::string reached = "2";
  for (int sent = 0; reached == "2" && sent < 200; ++sent) {
    reached = sender.call({"PUBLISH", "c", payload});
    ASSERT_TRUE(quick.receive() == "[message, c, " + payload + "]");
  }
  EXPECT_EQ(reached, "1");
  EXPECT_THAT(replies_until_closed(slow).back(), StartsWith("ERR subscriber too slow"));
}

TEST_F(server, publishes_the_death_of_a_silent_node) {
  start({"--node-timeout-ms", "20"});
  redis_client listener = connect();
  listener.call({"SUBSCRIBE", "nodes"});
  EXPECT_EQ(connect().call({"NODE.BEAT", "n1"}), "OK");
  EXPECT_EQ(listener.receive(), "[message, nodes, n1]");
  EXPECT_EQ(connect().call({"NODE.LIST"}), "[]");
}

TEST_F(server, declares_nobody_dead_for_time_in_which_the_process_was_frozen) {
  start({"--node-timeout-ms", "2000"});
  redis_client client = connect();
  EXPECT_EQ(client.call({"NODE.BEAT", "n1"}), "OK");
  process().signal(SIGSTOP);
  std::this_thread::sleep_for(2500ms);
  process().signal(SIGCONT);
  std::this_thread::sleep_for(50ms);  // The overdue sweep runs.
  EXPECT_EQ(client.call({"NODE.LIST"}), "[n1]");
}

TEST_F(server, shows_lanes_and_handlers_in_its_statistics) {
  EXPECT_THAT(exchange("NODE.BEAT n\nTASK.QUERY x\nSET k v\nSTATS\n").back(),
              AllOf(HasSubstr("tasks"), HasSubstr("node.beat"), HasSubstr("task.query"), HasSubstr("kv.batch")));
}

TEST_F(server, serves_every_module_from_a_shared_loop) {
  start({"--shared-loop"});
  EXPECT_THAT(exchange("NODE.BEAT n\nNODE.LIST\nTASK.ADD t\nINCR k\nPUBLISH c m\n"),
              ElementsAre("OK", "[n]", "1001", "1", "0"));
  EXPECT_EQ(shell(fmt::format("cat /proc/{}/task/*/comm | grep -c -e tasks -e pubsub || true", process().id())), "0\n");
}

TEST_F(server, answers_what_it_has_received_before_it_stops) {
  start({"--drain-timeout-ms", "100000"});
  redis_client idle = connect();
  redis_client busy = connect();
  EXPECT_EQ(idle.call({"SUBSCRIBE", "c"}), "[subscribe, c, 1]");
  EXPECT_EQ(busy.call({"PING"}), "PONG");

  // Frozen, so that the requests and the signal are all waiting when it goes on.
  process().signal(SIGSTOP);
  ASSERT_EQ(::waitpid(process().id(), nullptr, WUNTRACED), process().id());
  busy.send(repeated("TASK.QUERY x\n", 20) + repeated("INCR n\n", 4000));
  for (int unsent = 1; unsent > 0;) ASSERT_EQ(::ioctl(busy.descriptor(), SIOCOUTQ, &unsent), 0);
  process().signal(SIGTERM);
  process().signal(SIGCONT);

  const std::vector<std::string> replies = replies_until_closed(busy);
  ASSERT_EQ(replies.size(), 4020U);
  EXPECT_EQ(replies.back(), "4000");
  EXPECT_EQ(idle.receive(), redis_client::closed);
  expect_clean_exit();
}

TEST_F(server, waits_for_a_request_that_has_begun_before_it_stops) {
  start({"--drain-timeout-ms", "100000"});
  redis_client idle = connect();
  redis_client busy = connect();
  EXPECT_EQ(idle.call({"PING"}), "PONG");
  busy.send("PING\nECHO 10");
  EXPECT_EQ(busy.receive(), "PONG");
  process().signal(SIGTERM);
  EXPECT_EQ(idle.receive(), redis_client::closed);
  busy.send("000\n");
  EXPECT_THAT(replies_until_closed(busy), testing::ElementsAre("10000"));
  expect_clean_exit();
}

TEST_F(server, stops_although_a_client_never_reads) {
  start({"--drain-timeout-ms", "50"});
  redis_client stuck = connect();
  EXPECT_EQ(stuck.call({"SET", "k", std::string(std::size_t{1} << 20U, 'x')}), "OK");
  stuck.send("PING\n" + repeated("GET k\n", 100));
  EXPECT_EQ(stuck.receive(), "PONG");
  process().signal(SIGINT);
  expect_clean_exit();
}

TEST_F(server, says_why_it_cannot_start) {
  const auto expect_failure = [](const std::string& flag, const std::string& value, const std::string& cause) {
    const auto end = child_process{{server_process::binary(), flag, value}}.wait();
    EXPECT_THAT(end.status, AllOf(testing::Gt(0), testing::Lt(128)));
    EXPECT_THAT(end.output, HasSubstr(cause));
  };
  const std::string port = std::to_string(process().port());
  expect_failure("--port", port, "127.0.0.1:" + port + ": Address already in use");
  expect_failure("--port", "70000", "--port");
  expect_failure("--shards", "0", "--shards");
  expect_failure("--preload-tasks", "-1", "--preload-tasks");
  expect_failure("--node-timeout-ms", "soon", "--node-timeout-ms");
  expect_failure("--prot", "1", "--prot");
}

TEST_F(server, works_with_redis_cli) {
  EXPECT_EQ(shell("printf 'set k \"a b\"\\nget k\\n' | redis-cli -p $PORT"), "OK\na b\n");
  EXPECT_THAT(shell("yes 'INCR n' | head -n 1000 | redis-cli -p $PORT --pipe"), HasSubstr("errors: 0, replies: 1000"));
  EXPECT_EQ(connect().call({"COMMAND", "DOCS"}), "[]");
}

TEST_F(server, runs_redis_benchmark_clean) {
  for (const char* depth : {"1", "16"}) {
    EXPECT_THAT(shell("redis-benchmark -p $PORT -t ping,set,get,incr -n 800 -c 5 -r 100 --csv -P "s + depth),
                AllOf(StartsWith("\"test\""), HasSubstr("\"INCR\""), Not(HasSubstr("WARN")), Not(HasSubstr("ERR"))));
  }
}

}  // namespace
}  // namespace control_plane
