#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <list>
#include <set>

#include <fmt/core.h>

#include "console/access.hpp"
#include "console/console_fixture.hpp"

namespace heddle::testing {
namespace {

/// A blocking connection on which a test sends exactly the bytes that it likes.
class raw_client {
 public:
  explicit raw_client(int port) {
    const auto address = socket_address::parse(fmt::format("127.0.0.1:{}", port));
    if (::connect(socket_, address.native(), address.native_size()) != 0) throw test_error{"cannot connect"};
  }
  raw_client(const raw_client&) = delete;
  ~raw_client() { ::close(socket_); }

  void send(std::string_view bytes) const { ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  [[nodiscard]] bool has_reply() const {
    char byte = 0;
    return ::recv(socket_, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0;
  }

  [[nodiscard]] std::string read_to_end() const {
    std::string all;
    std::array<char, 4096> piece{};
    for (ssize_t size = 0; (size = ::read(socket_, piece.data(), piece.size())) > 0;) all.append(piece.data(), size);
    return all;
  }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

class console_protocol : public console_fixture {
 protected:
  std::string reply_to(std::string_view bytes) {
    const raw_client raw{served.port()};
    raw.send(bytes);
    return raw.read_to_end();
  }
};

auto is_reply(int status, const std::string& text) {
  return ::testing::AllOf(::testing::StartsWith(fmt::format("HTTP/1.1 {} ", status)), HasSubstr(text));
}

TEST_F(console_protocol, answers_only_to_local_numeric_or_allowed_hosts) {
  for (const char* host : {"localhost", "LocalHost.:9", "127.0.0.1:80", "[::1]:80"}) {
    EXPECT_EQ(client.get("/healthz", {{"Host", host}}).status, 200) << host;
  }
  for (const char* host : {"other.invalid", "localhost.other.invalid", "127.0.0.1.other.invalid:80"}) {
    EXPECT_EQ(client.get("/healthz", {{"Host", host}}).status, 403) << host;
  }
  EXPECT_THAT(reply_to("GET / HTTP/1.1\r\n\r\n"), is_reply(400, "one Host"));
  EXPECT_THAT(reply_to("GET / HTTP/1.1\r\nHost: localhost\r\nHost: b\r\n\r\n"), is_reply(400, "one Host"));

  const console named{{.allowed_hosts = {" Other.Invalid "}}};
  EXPECT_EQ(web_client{named.port()}.get("/healthz", {{"Host", "other.invalid:1"}}).status, 200);
}

TEST_F(console_protocol, changes_nothing_without_the_token) {
  const std::string wrong(served.token().size(), '0');
  for (const std::string path : {"/control?stall_threshold_ms=7", "/trace/start?"}) {
    EXPECT_EQ(client.post(path, "").status, 401);
    EXPECT_EQ(client.post(path, "", bearer(wrong)).status, 401);
    EXPECT_EQ(client.post(path, "", bearer(served.token().substr(0, 8))).status, 401);
    EXPECT_EQ(client.post(path + "&token=" + served.token(), "").status, 401);
    EXPECT_EQ(client.get(path, bearer(served.token())).status, 405);
  }
  EXPECT_EQ(stall_threshold(), 1h);
  EXPECT_FALSE(is_tracing());
  EXPECT_THAT(client.get("/").body, Not(HasSubstr(served.token())));
  EXPECT_NE(console{}.token(), served.token());
}

// Through the rules alone, so that no test listens beyond loopback.
TEST(console_access, needs_the_token_for_everything_off_loopback) {
  const std::string token = "0123456789abcdef";
  for (const char* address : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1"}) {
    const detail::web::access_rules rules{{.token = token}, socket_address::parse(address)};
    for (const std::string path : {"/", "/healthz", "/metrics", "/tasks", "/trace"}) {
      httplib::Request request;
      request.method = "GET";
      request.path = path;
      request.set_header("Host", "192.0.2.1:1");
      const auto check = [&] { rules.check(request); };
      EXPECT_THAT(check, throws_with<detail::web::http_error>("needs the console's token"));
      request.params.emplace("token", token);
      if (path == "/") {
        EXPECT_NO_THROW(check());
      } else {
        EXPECT_ANY_THROW(check());
      }
      request.set_header("authorization", "BEARER  " + token);
      EXPECT_NO_THROW(check());
    }
  }
}

TEST_F(console_protocol, names_a_bad_option_or_a_port_in_use) {
  EXPECT_THAT([] { console({.port = 65536}); }, throws_with<std::invalid_argument>("65536"));
  EXPECT_THAT([] { console({.address = " "}); }, throws_with<std::invalid_argument>("needs an address"));
  EXPECT_THAT([] { console({.token = "short"}); }, throws_with<std::invalid_argument>("at least 16"));
  EXPECT_THAT([&] { console({.port = served.port()}); }, throws_with<std::system_error>("in use"));

  const console chosen{{.address = " LOCALHOST ", .token = "0123456789abcdef+\n"}};
  EXPECT_EQ(chosen.url(), fmt::format("http://127.0.0.1:{}/?token=0123456789abcdef%2B", chosen.port()));
}

TEST_F(console_protocol, takes_requests_as_people_type_them) {
  EXPECT_THAT(reply_to("GET /HealthZ/ HTTP/1.0\nhost: localhost\n\n"), is_reply(200, "\r\n\r\nok\n"));
  EXPECT_THAT(reply_to("HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"), ::testing::EndsWith("\r\n\r\n"));
  EXPECT_THAT(reply_to(fmt::format("POST /control?Stall_Threshold_MS=+70000+ HTTP/1.1\r\nHost: localhost\r\n"
                                   "Authorization: Bearer {}\r\n\r\n",
                                   served.token())),
              is_reply(200, "ok"));
  EXPECT_EQ(stall_threshold(), 70s);
  EXPECT_EQ(client.get("/healthz", {{"Cookie", std::string(9000, 'c')}, {"Range", "bytes=9-1"}}).body, "ok\n");
  EXPECT_THAT(client.get("/nowhere").body, HasSubstr("GET /metrics.json"));
}

TEST_F(console_protocol, refuses_what_is_malformed_or_too_large) {
  const std::string start = "POST /control HTTP/1.1\r\nHost: localhost\r\n";
  std::string many_headers = start;
  while (many_headers.size() < 20'000) many_headers += "a: b\r\n";
  EXPECT_THAT(reply_to("hello\r\n\r\n"), is_reply(400, "not an HTTP/1 request"));
  EXPECT_THAT(reply_to("GET /" + std::string(40'000, 'a')), is_reply(431, "16384 bytes"));
  EXPECT_THAT(reply_to(many_headers), is_reply(431, "16384 bytes"));
  EXPECT_THAT(reply_to(start + "Content-Length: 99999999999\r\n\r\n"), is_reply(413, "1024 bytes"));
  EXPECT_THAT(reply_to(start + "Content-Length: -1\r\n\r\n"), is_reply(400, "not a number"));
  EXPECT_THAT(reply_to(start + "Transfer-Encoding: chunked\r\n\r\n"), is_reply(411, "Content-Length"));
  EXPECT_THAT(errors.entries(), ::testing::IsEmpty());
}

TEST_F(console_protocol, serves_others_beside_silent_clients_and_times_out_one_that_trickles) {
  std::list<raw_client> silent;
  for (int i = 0; i < 32; ++i) silent.emplace_back(served.port());
  EXPECT_EQ(client.get("/healthz").status, 200);
  const raw_client trickling{served.port()};
  ASSERT_TRUE(eventually([&] {
    trickling.send("G");
    std::this_thread::sleep_for(50ms);
    return trickling.has_reply();
  }));
  EXPECT_THAT(trickling.read_to_end(), is_reply(408, "5 s"));
}

TEST(console_as_guest, keeps_the_hosts_sigpipe_and_survives_clients_that_vanish) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  const error_log errors;
  {
    const console served;
    for (int i = 0; i < 20; ++i) raw_client{served.port()}.send("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
    const raw_client last{served.port()};
    last.send("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
    EXPECT_THAT(last.read_to_end(), ::testing::EndsWith("</html>"));
  }
  EXPECT_EQ(std::signal(SIGPIPE, before), SIG_DFL);
  EXPECT_THAT(errors.entries(), ::testing::IsEmpty());
}

std::set<int> inheritable_descriptors() {
  std::set<int> found;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    if (::fcntl(descriptor, F_GETFD) == 0) found.insert(descriptor);
  }
  return found;
}

TEST(console_as_guest, leaks_no_descriptor_to_children_and_frees_its_port_with_clients_connected) {
  const std::set<int> before = inheritable_descriptors();
  std::optional<console> served{std::in_place};
  const int port = served->port();
  const raw_client connected{port};
  EXPECT_EQ(web_client{port}.get("/healthz").status, 200);
  EXPECT_EQ(inheritable_descriptors(), before);
  served.reset();
  EXPECT_THAT(connected.read_to_end(), Not(HasSubstr("200")));
  EXPECT_EQ(console{{.port = port}}.port(), port);
}

std::uint64_t wake_ups_of_console_threads() {
  std::uint64_t total = 0;
  // By id: the main thread and a sanitizer's own have this program's name, which starts like the console's.
  std::vector<thread_stats> threads;
  for (const executor_stats& each : snapshot()) {
    if (each.name.starts_with("heddle-console"))
      threads.insert(threads.end(), each.per_thread.begin(), each.per_thread.end());
  }
  for (const thread_stats& thread : threads) {
    std::ifstream status{"/proc/self/task/" + std::to_string(thread.id) + "/status"};
    std::string word;
    while (status >> word && word != "voluntary_ctxt_switches:") {
    }
    std::uint64_t count = 0;
    status >> count;
    total += count;
  }
  return total;
}

TEST_F(console_protocol, never_wakes_while_nobody_asks) {
  EXPECT_EQ(client.get("/metrics").status, 200);
  EXPECT_TRUE(eventually([] {
    const std::uint64_t before = wake_ups_of_console_threads();
    std::this_thread::sleep_for(1100ms);
    return before != 0 && wake_ups_of_console_threads() == before;
  }));
}

}  // namespace
}  // namespace heddle::testing
