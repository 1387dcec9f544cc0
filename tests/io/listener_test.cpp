#include <fcntl.h>
#include <netdb.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <atomic>
#include <random>
#include <set>

#include "io/io_fixture.hpp"

namespace heddle::io_tests {
namespace {

using Address = io_fixture;
using Listener = io_fixture;
using UnixSocket = io_fixture;
using Udp = io_fixture;

std::string on_port(const std::string& host, std::uint16_t port) { return host + ':' + std::to_string(port); }

TEST_F(Address, ReadsWhatPeopleType) {
  EXPECT_EQ(socket_address::parse(" 127.0.0.1:80\r\n").to_string(), "127.0.0.1:80");
  EXPECT_EQ(socket_address::parse("[::FFFF:127.0.0.1]:80"), socket_address::parse("127.0.0.1:80"));
  const socket_address ipv6 = socket_address::parse("[0:0::1]:65535");
  EXPECT_EQ(ipv6.to_string(), "[::1]:65535");
  EXPECT_EQ(ipv6.host(), "::1");
  EXPECT_EQ(ipv6.port(), 65535);
  EXPECT_EQ(ipv6.family(), address_family::ipv6);
  EXPECT_EQ(socket_address::unix_path("@name").to_string(), "@name");
  EXPECT_EQ(socket_address{}.family(), address_family::none);
}

TEST_F(Address, RefusalsNameTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no port"},
      {"127.0.0.1", "no port"},
      {"127.0.0.1:", "no port"},
      {"[::1]", "no port"},
      {"::1:80", "[::1]:80"},
      {"127.0.0.1:65536", "0 to 65535"},
      {"127.0.0.1:-1", "0 to 65535"},
      {"http://localhost:80", "URL"},
      {"localhost:80", "not numeric"},
      {{"127.0.0.1\0x:80", 14}, "null"},
  };
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { socket_address::parse(refused.first); }, FailsWith(std::errc::invalid_argument, refused.second));
  }
  EXPECT_THAT([] { socket_address::unix_path(std::string(108, 'x')); }, FailsWith(std::errc::filename_too_long, "107"));
}

TEST_F(Address, NamesAreLookedUp) {
  EXPECT_THAT(block_on(io, resolve("LocalHost:80")), ::testing::Contains(socket_address::parse("127.0.0.1:80")));
  EXPECT_THAT(block_on(io, resolve("[::1]:80")), ElementsAre(socket_address::parse("[::1]:80")));
  try {
    block_on(io, resolve("127.0.0.1:no-such-service"));
    ADD_FAILURE() << "resolved";
  } catch (const std::system_error& error) {
    EXPECT_EQ(error.code(), std::error_code(EAI_SERVICE, resolver_category()));
    EXPECT_THAT(error.what(), HasSubstr("no-such-service"));
  }
}

TEST_F(Listener, BindsAndConnectsByName) {
  tcp_listener listener = tcp_listener::bind("localhost:0");
  EXPECT_EQ(listener.local_address().host(), "127.0.0.1");
  EXPECT_EQ(::fcntl(listener.native_handle(), F_GETFD), FD_CLOEXEC);
  const tcp_stream client = block_on(io, tcp_stream::connect(on_port("localhost", listener.port())));
  EXPECT_EQ(block_on(io, listener.accept()).peer(), client.local_address());
}

TEST_F(Listener, WithoutAHostServesBothFamilies) {
  tcp_listener listener = tcp_listener::bind(":0");
  for (const char* host : {"127.0.0.1", "[::1]"}) {
    const tcp_stream client = connect(socket_address::parse(on_port(host, listener.port())));
    EXPECT_EQ(block_on(io, listener.accept()).peer(), client.local_address());
  }
}

TEST_F(Listener, SharesAPortOnlyWhenAsked) {
  const tcp_listener first = tcp_listener::bind("127.0.0.1:0", {.reuse_port = true});
  const std::string address = first.local_address().to_string();
  EXPECT_THAT([&] { tcp_listener::bind(address); }, FailsWith(std::errc::address_in_use, "bind to " + address));
  EXPECT_EQ(tcp_listener::bind(address, {.reuse_port = true}).port(), first.port());
}

/// An address that refuses connections: its port is held by a connection, and nothing listens there.
class Connect : public io_fixture {
 protected:
  std::pair<tcp_stream, tcp_stream> held = connected_pair();
  socket_address refusing = held.second.local_address();
};

TEST_F(Connect, RefusalNamesEveryAddress) {
  EXPECT_THAT([&] { block_on(io, with_timeout(1h, tcp_stream::connect(refusing.to_string()))); },
              FailsWith(std::errc::connection_refused, "connect to " + refusing.to_string()));
  const auto other = connected_pair("[::1]:0");
  const std::vector both{refusing, other.second.local_address()};
  for (const socket_address& address : both) {
    EXPECT_THAT([&] { block_on(io, tcp_stream::connect(both)); },
                FailsWith(std::errc::connection_refused, address.to_string()));
  }
}

TEST_F(Connect, GetsPastAddressesThatRefuseOrNeverAnswer) {
  const tcp_listener full = tcp_listener::bind("127.0.0.1:0", {.backlog = 0});
  const tcp_stream filler = connect(full.local_address());
  const tcp_listener working = tcp_listener::bind("[::1]:0");
  const auto descriptors = open_descriptor_count();

  const std::vector addresses{refusing, full.local_address(), working.local_address()};
  EXPECT_EQ(block_on(io, tcp_stream::connect(addresses)).peer(), working.local_address());
  EXPECT_THROW(block_on(io, with_timeout(5ms, tcp_stream::connect(full.local_address()))), timed_out);
  EXPECT_EQ(open_descriptor_count(), descriptors);
}

TEST_F(Listener, ClosingEndsAPendingAccept) {
  tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
  auto accepting = start(listener.accept());
  listener = {};
  EXPECT_THAT([&] { accepting.get(); }, FailsWith(std::errc::bad_file_descriptor, "accept on 127.0.0.1"));
}

task<std::set<std::uint16_t>> accept_with_random_timeouts(tcp_listener& listener, std::size_t count) {
  std::minstd_rand random{3};
  std::set<std::uint16_t> ports;
  while (ports.size() < count) {
    auto accepted = co_await as_result(with_timeout(std::chrono::microseconds{random() % 400}, listener.accept()));
    if (accepted) ports.insert((*accepted).peer().port());
  }
  co_return ports;
}

TEST_F(Listener, RandomTimeoutsLoseNoConnectionAndLeakNoDescriptor) {
  const loop other{"other"};
  tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
  const auto descriptors = open_descriptor_count();
  auto accepting = spawn(other, accept_with_random_timeouts(listener, 200));
  std::vector<tcp_stream> clients;
  std::set<std::uint16_t> ports;
  for (int index = 0; index < 200; ++index) {
    ports.insert(clients.emplace_back(connect(listener.local_address())).local_address().port());
    std::this_thread::sleep_for(std::chrono::microseconds{index * 37 % 1200});
  }
  EXPECT_EQ(accepting.get(), ports);
  clients.clear();
  EXPECT_EQ(open_descriptor_count(), descriptors);
}

TEST_F(Listener, RecoversByItselfWhenDescriptorsRunOut) {
#if HEDDLE_SANITIZER(undefined_behavior)
  GTEST_SKIP() << "UBSan needs a free descriptor to check a virtual call";
#endif
  error_log errors;
  tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
  const tcp_stream client = connect(listener.local_address());
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{0, usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);

  auto accepting = spawn(io, listener.accept(), {.name = "accept"});
  wait_until([&] { return !errors.entries().empty(); });
  const auto cpu_before = io.stats().cpu_time;
  std::this_thread::sleep_for(300ms);
  const auto cpu_used = io.stats().cpu_time - cpu_before;
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);

  EXPECT_EQ(accepting.get().peer(), client.local_address());
  EXPECT_LT(cpu_used, 100ms);  // Processor time, which other load does not add to.
  EXPECT_THAT(errors.entries(), ElementsAre(AllOf(HasSubstr("accept on"), HasSubstr("Too many open files"))));
}

TEST_F(UnixSocket, ServesAPathOrAnAbstractName) {
  const temporary_folder folder;
  for (const std::string& path : {folder / "socket", '@' + folder / "socket"}) {
    unix_listener listener = unix_listener::bind(path);
    EXPECT_THAT([&] { unix_listener::bind(path); }, FailsWith(std::errc::address_in_use, path));
    unix_stream client = block_on(io, unix_stream::connect(path));
    unix_stream server = block_on(io, listener.accept());
    write(client, "hello");
    EXPECT_EQ(read(server), "hello");
    EXPECT_EQ(client.peer().to_string(), path);
  }
  EXPECT_THAT([&] { block_on(io, unix_stream::connect(folder / "socket")); },
              FailsWith(std::errc::no_such_file_or_directory, "connect to " + folder / "socket"));
}

TEST_F(UnixSocket, LeavesASuccessorsFileAlone) {
  const temporary_folder folder;
  unix_listener old = unix_listener::bind(folder / "socket");
  std::filesystem::remove(folder / "socket");
  const unix_listener successor = unix_listener::bind(folder / "socket");
  old.close();
  EXPECT_TRUE(std::filesystem::is_socket(folder / "socket"));
}

TEST_F(UnixSocket, ConnectWaitsForRoomInTheBacklog) {
  const temporary_folder folder;
  unix_listener listener = unix_listener::bind(folder / "socket", 0);
  const unix_stream first = block_on(io, unix_stream::connect(folder / "socket"));
  auto second = start(unix_stream::connect(folder / "socket"));
  EXPECT_FALSE(second.is_done());
  block_on(io, listener.accept());
  EXPECT_TRUE(second.get().is_open());
}

TEST_F(Udp, KeepsDatagramsApartAndNamesTheSender) {
  for (const char* address : {"127.0.0.1:0", "[::1]:0"}) {
    udp_socket server = udp_socket::bind(address);
    udp_socket client = udp_socket::bind(":0");
    std::array<char, 8> buffer{};
    auto receiving = start(server.receive_from(buffer));
    for (const char* text : {"one", "", "three"}) run(client.send_to(text, server.local_address()));

    const datagram first = receiving.get();
    EXPECT_EQ(std::string(buffer.data(), first.size), "one");
    EXPECT_EQ(first.sender.port(), client.port());
    EXPECT_EQ(block_on(io, server.receive_from(buffer)).size, 0U);
    EXPECT_EQ(block_on(io, server.receive_from(buffer)).size, 5U);

    server.connect(first.sender);
    run(server.send("reply"));
    EXPECT_EQ(block_on(io, client.receive_from(buffer)).sender, server.local_address());
  }
}

TEST_F(Udp, ReportsDatagramsThatAreTooLarge) {
  udp_socket socket = udp_socket::bind("127.0.0.1:0");
  const socket_address self = socket.local_address();
  std::array<char, 4> buffer{};
  EXPECT_THAT([&] { run(socket.send_to(pattern(70000), self)); },
              FailsWith(std::errc::message_size, "send to " + self.to_string()));
  run(socket.send_to("too long", self));
  EXPECT_THAT([&] { block_on(io, socket.receive_from(buffer)); }, FailsWith(std::errc::message_size, "8 bytes from"));
}

TEST_F(Udp, CancellingOrClosingEndsAReceive) {
  udp_socket socket = udp_socket::bind("127.0.0.1:0");
  std::array<char, 4> buffer{};
  EXPECT_THROW(block_on(io, with_timeout(1ms, socket.receive_from(buffer))), timed_out);
  run(socket.send_to("kept", socket.local_address()));
  EXPECT_EQ(block_on(io, socket.receive_from(buffer)).size, 4U);
  auto receiving = start(socket.receive_from(buffer));
  socket.close();
  EXPECT_THAT([&] { receiving.get(); }, FailsWith(std::errc::bad_file_descriptor, "receive on"));
}

}  // namespace
}  // namespace heddle::io_tests
