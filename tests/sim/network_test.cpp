#include <set>

#include "sim/sim_support.hpp"

namespace heddle::testing {
namespace {

struct link {
  tcp_stream client;
  tcp_stream server;
};

task<link> link_to(std::string address = "10.0.0.1:80") {
  tcp_listener listener = tcp_listener::bind(address);
  tcp_stream client = co_await tcp_stream::connect(address);
  tcp_stream server = co_await listener.accept();
  co_return link{std::move(client), std::move(server)};
}

task<> write_and_end(tcp_stream& stream, std::string_view text) {
  co_await stream.write_all(text.substr(0, 1), text.substr(1));
  stream.shutdown_write();
}

template <class T>
task<std::errc> error_of(task<T> work) {
  try {
    co_await std::move(work);
  } catch (const std::system_error& error) {
    co_return std::errc{error.code().value()};
  }
  co_return std::errc{};
}

std::string numbered_text(std::size_t size) {
  std::string text;
  while (text.size() < size) text += std::to_string(text.size());
  return text;
}

TEST(sim_tcp, echoes_more_than_its_buffers_hold_between_any_executors) {
  const std::string text = numbered_text(600'000);
  sim::explore(6, [&] {
    loop_pool shards{"net", 2};
    tcp_listener listener = tcp_listener::bind(":0");
    const std::string address = "localhost:" + std::to_string(listener.port());
    spawn(shards[0], serve(shards, std::move(listener), echo));
    block_on(pool{"cpu"}, [&]() -> task<> {
      tcp_stream stream = co_await tcp_stream::connect(address);
      const auto [sent, echoed] = co_await when_all(write_and_end(stream, text), read_to_end(stream));
      EXPECT_TRUE(echoed == text);
    });
  });
}

TEST(sim_tcp, splits_transfers_unless_told_not_to) {
  static std::set<std::size_t> sizes;
  const auto read_once = []() -> task<> {
    link ends = co_await link_to();
    co_await ends.client.write_all("abc");
    std::string buffer(8, '\0');
    sizes.insert(co_await ends.server.read_some(buffer));
  };
  sizes.clear();
  explore_task(40, read_once, {.network = {.short_transfer_chance = 0}});
  EXPECT_THAT(sizes, ElementsAre(3));
  explore_task(40, read_once);
  EXPECT_THAT(sizes, ElementsAre(1, 2, 3));
}

TEST(sim_tcp, takes_a_round_trip_to_connect) {
  const auto time_connecting = []() -> task<> {
    const auto began = clock::now();
    co_await link_to();
    EXPECT_GE(clock::now() - began, 80ms);
    EXPECT_LT(clock::now() - began, 110ms);
  };
  explore_task(20, time_connecting, {.network = {.least_latency = 40ms, .most_latency = 50ms}});
}

TEST(sim_tcp, has_addresses_as_the_kernel_does) {
  explore_task(4, []() -> task<> {
    sim::set_host(executor::current(), "fd00::2");
    const link ends = co_await link_to("[fd00::1]:80");
    EXPECT_EQ(ends.server.peer(), ends.client.local_address());
    EXPECT_EQ(ends.server.peer().host(), "fd00::2");
    EXPECT_EQ(co_await error_of(tcp_stream::connect("[fd00::1]:80")), std::errc::connection_refused);

    const tcp_listener taken = tcp_listener::bind("10.0.0.1:80");
    const tcp_listener elsewhere = tcp_listener::bind("10.0.0.2:80");
    EXPECT_THAT([] { tcp_listener::bind("0.0.0.0:80"); }, throws_with<std::system_error>("already in use"));
  });
}

TEST(sim_tcp, a_server_does_not_linger_for_a_peer_that_vanished_with_all_its_replies) {
  sim::explore(10, [] {
    event is_cut_off;
    const auto reply = [&](tcp_stream stream) -> task<> {
      co_await stream.write_all("x");
      co_await is_cut_off.wait();
    };
    loop_pool shards{"net", 1};
    block_on(loop{"client"}, [&]() -> task<> {
      spawn(executor::current(), serve(shards, tcp_listener::bind("10.0.0.1:80"), reply));
      tcp_stream client = co_await tcp_stream::connect("10.0.0.1:80");
      std::string buffer(8, '\0');
      EXPECT_EQ(co_await client.read_some(buffer), 1);
      const sim::partition cut{"10.0.0.1:80"};
      is_cut_off.set();
      co_await sleep_for(1s);
      EXPECT_GT(shards[0].stats().handler("serve.linger").count, 0);
      EXPECT_EQ(shards[0].stats().tasks_live, 0);
    });
  });
}

TEST(sim_tcp, loses_no_byte_to_timeouts) {
  explore_task(30, []() -> task<> {
    link ends = co_await link_to();
    ends.client.set_send_buffer_size(8);
    ends.server.set_receive_buffer_size(8);
    const std::string text = numbered_text(200);
    auto writer = spawn(executor::current(), write_and_end(ends.client, text));
    std::string all;
    std::string buffer(64, '\0');
    for (bool has_ended = false; !has_ended;) {
      const auto [count, late] = co_await when_any(ends.server.read_some(buffer), sleep_for(100us));
      all.append(buffer, 0, count.value_or(0));
      has_ended = count == 0;
    }
    co_await writer;
    EXPECT_EQ(all, text);
  });
}

TEST(sim_tcp, resets_a_peer_whose_bytes_were_not_read) {
  explore_task(10, []() -> task<> {
    link ends = co_await link_to();
    co_await ends.client.write_all("unread");
    co_await sleep_for(1s);
    ends.server.close();
    EXPECT_EQ(co_await error_of(read_to_end(ends.client)), std::errc::connection_reset);
    EXPECT_EQ(co_await error_of(write_and_end(ends.client, "more")), std::errc::broken_pipe);
  });
}

TEST(sim_tcp, resets_the_connections_that_are_named) {
  explore_task(10, []() -> task<> {
    link named = co_await link_to("10.0.0.1:80");
    link spared = co_await link_to("10.0.0.1:81");
    auto reader = spawn(executor::current(), error_of(read_to_end(named.server)));
    co_await sleep_for(1s);
    EXPECT_EQ(sim::reset_connections("10.0.0.1:80"), 1);
    EXPECT_EQ(co_await reader, std::errc::connection_reset);
    EXPECT_EQ(co_await error_of(write_and_end(named.client, "lost")), std::errc::connection_reset);
    co_await write_and_end(spared.client, "kept");
    EXPECT_EQ(co_await read_to_end(spared.server), "kept");
  });
}

TEST(sim_tcp, resets_by_chance) {
  static std::set<std::errc> endings;
  const auto write_once = []() -> task<> {
    link ends = co_await link_to();
    endings.insert(co_await error_of(write_and_end(ends.client, "text")));
  };
  explore_task(20, write_once, {.network = {.reset_chance = 0.5}});
  EXPECT_THAT(endings, ElementsAre(std::errc{}, std::errc::connection_reset));
}

TEST(sim_partition, holds_packets_both_ways_until_the_last_one_heals) {
  explore_task(10, []() -> task<> {
    sim::set_host(executor::current(), "10.0.0.9");
    link cut_off = co_await link_to("10.0.0.1:80");
    link spared = co_await link_to("10.0.0.2:80");
    sim::partition pair{"10.0.0.9", " 10.0.0.1 "};
    sim::partition service{"10.0.0.1:80"};
    co_await when_all(write_and_end(cut_off.client, "there"), write_and_end(cut_off.server, "back"),
                      write_and_end(spared.client, "free"));
    EXPECT_EQ(co_await read_to_end(spared.server), "free");
    pair.heal();
    co_await sleep_for(1min);
    std::string buffer(8, '\0');
    EXPECT_EQ(cut_off.client.try_read(buffer), std::nullopt);
    EXPECT_EQ(cut_off.server.try_read(buffer), std::nullopt);
    service.heal();
    EXPECT_EQ(co_await read_to_end(cut_off.server), "there");
    EXPECT_EQ(co_await read_to_end(cut_off.client), "back");
  });
}

TEST(sim_partition, that_lasts_times_out_whoever_sends) {
  explore_task(4, []() -> task<> {
    link ends = co_await link_to();
    sim::partition cut{"10.0.0.1"};
    const auto began = clock::now();
    co_await ends.client.write_all("lost");
    EXPECT_EQ(co_await error_of(tcp_stream::connect("10.0.0.1:80")), std::errc::timed_out);
    EXPECT_EQ(std::chrono::floor<std::chrono::seconds>(clock::now() - began), 127s);
    EXPECT_EQ(co_await error_of(read_to_end(ends.client)), std::errc::timed_out);
    cut.heal();
    co_await ends.server.write_all("?");
    EXPECT_EQ(co_await error_of(read_to_end(ends.server)), std::errc::connection_reset);
  });
}

}  // namespace
}  // namespace heddle::testing
