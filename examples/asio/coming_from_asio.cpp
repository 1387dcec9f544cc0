// The code in docs/asio.md: one module, hosted on Asio and then on Heddle, and the calls between the two.
#include <array>
#include <iostream>
#include <latch>
#include <string>
#include <thread>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include <heddle/asio.hpp>

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

/// Stands for any existing module.
class heartbeat {
 public:
  heartbeat(const asio::any_io_executor& where, std::latch& beats) : timer_{where}, beats_{beats} {}

  void start() {
    timer_.expires_after(1ms);
    timer_.async_wait([this](boost::system::error_code error) {
      if (error) return;
      beats_.count_down();
      if (!beats_.try_wait()) start();
    });
  }

 private:
  asio::steady_timer timer_;
  std::latch& beats_;
};

void host_on_asio(std::latch& beats) {
  // snippet: host_before
  asio::io_context io;
  auto keep_running = asio::make_work_guard(io);
  std::thread thread{[&] { io.run(); }};

  heartbeat module{io.get_executor(), beats};
  module.start();
  beats.wait();

  io.stop();
  thread.join();
  // end snippet
}

void host_on_heddle(std::latch& beats) {
  // snippet: host_after
  heddle::loop io{"io"};

  heartbeat module{heddle::asio_executor(io, "heartbeat"), beats};
  module.start();
  beats.wait();

  io.stop();
  std::cout << io.stats().handler("heartbeat").count << " beats\n";
  // end snippet
}

// snippet: read_before
asio::awaitable<std::string> read_line_in_asio(tcp::socket& peer) {
  asio::steady_timer limit{peer.get_executor(), 30s};
  limit.async_wait([&](boost::system::error_code error) {
    if (!error) peer.cancel();
  });
  std::string line;
  co_await asio::async_read_until(peer, asio::dynamic_buffer(line, 1024), '\n', asio::use_awaitable);
  co_return line;
}
// end snippet

// snippet: read_after
heddle::task<std::string> read_line(tcp::socket& peer) {
  std::string line;
  co_await heddle::with_timeout(30s,
                                asio::async_read_until(peer, asio::dynamic_buffer(line, 1024), '\n', heddle::use_task));
  co_return line;
}
// end snippet

// snippet: partial
heddle::task<std::size_t> read_what_comes(tcp::socket& peer, asio::mutable_buffer space) {
  const auto [error, size] =
      co_await heddle::with_timeout(10ms, asio::async_read(peer, space, asio::as_tuple(heddle::use_task)));
  if (error && error != asio::error::operation_aborted) throw boost::system::system_error{error};
  co_return size;
}
// end snippet

// snippet: both_ways
asio::awaitable<std::size_t> measure_line(tcp::socket& peer, heddle::executor cpu) {
  const std::string line = co_await heddle::to_awaitable(read_line(peer));
  const auto measure = [&line] { return line.size(); };
  co_return co_await heddle::async_spawn(cpu, measure, asio::use_awaitable);  // Runs there, resumes here.
}

heddle::task<std::size_t> measure_in_time(tcp::socket& peer, heddle::executor cpu) {
  const std::string greeting = co_await read_line_in_asio(peer);
  co_await asio::async_write(peer, asio::buffer(greeting), heddle::use_task);
  co_return co_await heddle::with_timeout(1min, heddle::to_task(measure_line(peer, cpu)));
}
// end snippet

heddle::task<bool> talk(tcp::socket& peer) {
  co_await asio::async_write(peer, asio::buffer("hello\n", 6), heddle::use_task);
  const std::string echoed = co_await read_line(peer);
  co_await asio::async_write(peer, asio::buffer("four\n", 5), heddle::use_task);
  std::array<char, 8> space{};
  const std::size_t surplus = co_await read_what_comes(peer, asio::buffer(space));
  co_return echoed == "hello\n" && surplus == 0;
}

}  // namespace

int main() {
  for (const auto host : {host_on_asio, host_on_heddle}) {
    std::latch beats{3};
    host(beats);
  }

  const heddle::pool cpu{"cpu"};
  const heddle::loop io{"io"};
  tcp::acceptor acceptor{heddle::asio_executor(io), {asio::ip::address_v4::loopback(), 0}};
  tcp::socket client{heddle::asio_context(io)};
  client.connect(acceptor.local_endpoint());
  tcp::socket server = acceptor.accept();
  const auto [size, went_well] = heddle::block_on(io, heddle::when_all(measure_in_time(server, cpu), talk(client)));
  return size == 5 && went_well ? 0 : 1;
}
