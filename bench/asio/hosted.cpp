// One Beast server, compiled once, and run on a loop and on a bare io_context.
#include <sched.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include <latch>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <heddle/asio.hpp>

#include "asio_types.hpp"
#include "harness/measure.hpp"
#include "tcp/echo.hpp"

namespace bench {
namespace hosted {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;

constexpr std::string_view question = "GET /hello HTTP/1.1\r\nHost: localhost\r\n\r\n";
constexpr std::string_view answer = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n/hello";
constexpr std::size_t warm_up_rounds = 10;

/// Keeps this thread, and those it starts, on one processor or off it, so that client and server do not preempt each
/// other.
void share_out(int processor, bool takes_it) {
  cpu_set_t allowed;
  checked(sched_getaffinity(0, sizeof allowed, &allowed), "sched_getaffinity");
  if (takes_it) {
    CPU_ZERO(&allowed);
    CPU_SET(processor, &allowed);
  } else if (CPU_COUNT(&allowed) > 1) {
    CPU_CLR(processor, &allowed);
  }
  checked(sched_setaffinity(0, sizeof allowed, &allowed), "sched_setaffinity");
}

/// Keeps one request in flight on each connection.
void ask_in_rounds(const tcp::endpoint& server, std::size_t rounds) {
  asio::io_context context;
  std::vector<tcp::socket> clients;
  for (std::size_t i = 0; i < connection_count; ++i) {
    clients.emplace_back(context).connect(server);
    asio::write(clients.back(), asio::buffer(question));
  }
  std::string reply{answer};
  for (std::size_t round = 1; round <= rounds; ++round) {
    for (tcp::socket& client : clients) {
      asio::read(client, asio::buffer(reply));
      expect(reply == answer, "each reply is the expected one");
      if (round != rounds) asio::write(client, asio::buffer(question));
    }
  }
}

/// A server under load from another process. It takes the CPU time of its own process, warmed up.
class trial {
 public:
  explicit trial(effort amount) : rounds_{warm_up_rounds + amount.count(100)} { share_out(processor_, true); }

  /// `run` returns once the latch that it is given has opened.
  double cost_on(const asio::any_io_executor& where, const std::function<void(std::latch&)>& run) {
    for (std::size_t i = 0; i < connection_count; ++i) {
      asio::co_spawn(where, serve(boost::beast::tcp_stream{acceptor_.accept(where)}), asio::detached);
    }
    run(open_connections_);
    client_.join();
    expect(served_ == rounds_ * connection_count, "every request is served");
    return nanoseconds_each(ended_ - began_, (rounds_ - warm_up_rounds) * connection_count);
  }

 private:
  asio::awaitable<void> serve(boost::beast::tcp_stream client) {
    constexpr auto without_throwing = asio::as_tuple(asio::use_awaitable);
    boost::beast::flat_buffer buffer;
    for (;;) {
      client.expires_after(read_timeout);
      http::request<http::empty_body> request;
      if (std::get<0>(co_await http::async_read(client, buffer, request, without_throwing))) break;
      http::response<http::string_body> response{http::status::ok, request.version(), request.target()};
      response.prepare_payload();
      if (std::get<0>(co_await http::async_write(client, response, without_throwing))) break;
      ++served_;
      if (served_ == warm_up_rounds * connection_count) began_ = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
      if (served_ == rounds_ * connection_count) ended_ = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
    }
    open_connections_.count_down();
  }

  std::size_t rounds_;
  int processor_ = checked(sched_getcpu(), "sched_getcpu");
  asio::io_context listening_;
  tcp::acceptor acceptor_{listening_, {asio::ip::address_v4::loopback(), 0}};
  child_process client_{[this] {
    share_out(processor_, false);
    ask_in_rounds(acceptor_.local_endpoint(), rounds_);
  }};
  std::latch open_connections_{connection_count};
  std::size_t served_ = 0;
  std::chrono::nanoseconds began_{};
  std::chrono::nanoseconds ended_{};
};

/// In a process that has never had a second thread, glibc, libstdc++ and the kernel leave out their atomic operations.
sampler on_io_context(bool has_own_thread) {
  return [has_own_thread](effort amount) {
    trial server{amount};
    asio::io_context context{asio_side::one_thread};
    const auto run = [&] { context.run(); };
    return server.cost_on(context.get_executor(),
                          [&](std::latch&) { has_own_thread ? std::thread{run}.join() : run(); });
  };
}

sampler on_loop(asio::any_io_executor (*executor_of)(const heddle::loop&)) {
  return [executor_of](effort amount) {
    trial server{amount};
    const heddle::loop io{"beast"};
    return server.cost_on(executor_of(io), [](std::latch& ended) { ended.wait(); });
  };
}

asio::any_io_executor own_executor(const heddle::loop& io) { return heddle::asio_executor(io); }
asio::any_io_executor context_executor(const heddle::loop& io) { return heddle::asio_context(io).get_executor(); }

}  // namespace
}  // namespace hosted

std::vector<row> asio_rows() {
  using namespace hosted;
  const auto row_for = [](const char* name, sampler hosted, const char* peer, bool has_own_thread) {
    return row{name, "ns/request", std::move(hosted), peer, on_io_context(has_own_thread), share_of_peer(1), 15};
  };
  return {row_for("asio-hosted/executor", on_loop(own_executor), "io_context", true),
          row_for("asio-hosted/context", on_loop(context_executor), "io_context", true),
          row_for("asio-hosted/threadless", on_loop(context_executor), "no threads", false)};
}

}  // namespace bench
