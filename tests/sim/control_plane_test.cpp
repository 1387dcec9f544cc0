// The reference server's own modules and protocol code, with clients that are cut off and threads that stall.

#include <map>

#include "modules/cluster.hpp"
#include "resp/connection.hpp"
#include "sim/sim_support.hpp"

namespace heddle::testing {
namespace {

#ifdef NDEBUG
constexpr int storm_count = 1000;
#else
constexpr int storm_count = 100;  // Unoptimised and sanitized builds are slow.
#endif
constexpr auto node_timeout = 1000ms;
constexpr auto beat_period = 250ms;
constexpr auto storm_length = 2500ms;

std::chrono::milliseconds up_to(std::chrono::milliseconds most) {
  return std::chrono::milliseconds{sim::random(static_cast<std::uint64_t>(most.count()) + 1)};
}

class resp_session {
 public:
  task<> open() { stream_ = co_await tcp_stream::connect("10.0.0.1:6379"); }

  /// The first line of the reply.
  task<std::string> ask(std::string command) {
    command += "\r\n";
    co_await stream_.write_all(command);
    co_return co_await line();
  }

  task<std::string> line() { co_return (co_await reader_.read_line()).value(); }

  task<> skip(int lines) {
    for (; lines != 0; --lines) co_await line();
  }

 private:
  tcp_stream stream_;
  buffered_reader reader_{stream_};
};

/// What the clients saw.
struct storm_log {
  std::multimap<std::string, clock::time_point> deaths;
  int increments_sent = 0;
  int increments_answered = 0;
  long last_count = 0;
};

task<> beat_for_ever(std::string id) {
  resp_session server;
  co_await server.open();
  while (true) {
    EXPECT_EQ(co_await server.ask("NODE.BEAT " + id), "+OK");
    co_await sleep_for(beat_period);
  }
}

task<> watch_deaths(resp_session& server, storm_log& log) {
  while (true) {
    co_await server.skip(6);  // The array's length, "message", the channel and the length of the id.
    std::string id = co_await server.line();
    log.deaths.emplace(std::move(id), clock::now());
  }
}

/// Connects again whenever it is reset.
task<> count_up(storm_log& log, clock::time_point until) {
  while (clock::now() < until) {
    try {
      resp_session server;
      co_await server.open();
      while (clock::now() < until) {
        ++log.increments_sent;
        const long count = std::stol((co_await server.ask("INCR counter")).substr(1));
        ++log.increments_answered;
        EXPECT_GT(count, std::exchange(log.last_count, count));
        co_await sleep_for(up_to(800ms));
      }
    } catch (const std::system_error& error) {
      EXPECT_EQ(error.code(), std::errc::connection_reset);
    }
  }
}

task<> cut_off(std::string host, clock::duration delay, clock::duration length) {
  co_await sleep_for(delay);
  const sim::partition cut{host};
  co_await sleep_for(length);
}

void weather_a_storm(bool& has_seen_a_death) {
  const error_log errors;
  storm_log log;
  resp_session watcher;
  control_plane::cluster modules{
      {.shards = 2, .shared_loop = sim::random(4) == 0, .preloaded_tasks = 0, .node_timeout = node_timeout}};
  const auto handler = [&](tcp_stream stream) {
    return control_plane::resp::serve_connection(modules, std::move(stream), 10s);
  };
  auto server = spawn(modules.main_loop, serve(modules.network, tcp_listener::bind("10.0.0.1:6379"), handler));

  loop steady{"steady"};
  loop flaky{"flaky"};
  loop counter{"counter"};
  sim::set_host(flaky, "10.0.0.2");
  sim::set_host(counter, "10.0.0.3");
  block_on(steady, [&]() -> task<> {
    co_await watcher.open();
    co_await watcher.ask("SUBSCRIBE nodes");
    co_await watcher.skip(5);
  });
  spawn(steady, watch_deaths(watcher, log));
  spawn(steady, beat_for_ever("steady"));
  spawn(flaky, beat_for_ever("flaky"));
  sim::work(50ms);

  // One thread of the server stalls, often for longer than a node may be silent.
  const clock::time_point began = clock::now();
  const executor victims[] = {modules.main_loop, modules.network[0], modules.network[1],
                              modules.lanes.get<control_plane::task_manager>(),
                              modules.lanes.get<control_plane::publisher>()};
  const auto stall = up_to(1500ms);
  victims[sim::random(5)].post_after(up_to(1000ms), "stall", [stall] { sim::work(stall); });
  const auto silence = up_to(2300ms);
  spawn(flaky, cut_off("10.0.0.2", 0ms, silence));
  spawn(counter, cut_off("10.0.0.3", up_to(1000ms), up_to(1000ms)));
  counter.post_after(up_to(storm_length), [] { sim::reset_connections("10.0.0.3"); });
  block_on(counter, count_up(log, began + storm_length));
  sim::work(beat_period + 50ms);

  EXPECT_EQ(log.deaths.count("steady"), 0) << "a stall of " << stall.count() << " ms killed a healthy node";
  const auto death = log.deaths.find("flaky");
  if (death != log.deaths.end()) {
    has_seen_a_death = true;
    EXPECT_EQ(log.deaths.count("flaky"), 1);
    EXPECT_GE(silence, node_timeout - beat_period - 20ms);
    EXPECT_GE(death->second - began, node_timeout - beat_period);
  } else {
    EXPECT_LT(silence, node_timeout + stall + 250ms) << "a silent node was not noticed";
  }
  block_on(steady, [&]() -> task<> {
    resp_session last;
    co_await last.open();
    const long total = std::stol((co_await last.ask("INCR counter")).substr(1)) - 1;
    EXPECT_GE(total, log.increments_answered);
    EXPECT_LE(total, log.increments_sent);
    EXPECT_EQ(co_await last.ask("NODE.LIST"), "*2");
  });

  for (loop* client : {&steady, &flaky}) client->stop();
  server.cancel();
  EXPECT_THROW(server.get(), task_cancelled);
  EXPECT_THAT(errors.entries(), ::testing::IsEmpty());
}

TEST(simulated_control_plane, kills_only_silent_nodes_and_loses_no_write_under_partitions_and_stalls) {
  bool has_seen_a_death = false;
  sim::explore(storm_count, [&] { weather_a_storm(has_seen_a_death); });
  EXPECT_TRUE(has_seen_a_death);
}

}  // namespace
}  // namespace heddle::testing
