#include "core/platform.hpp"
#include "faults/sweep.hpp"
#include "io/io_fixture.hpp"

namespace heddle::fault_tests {
namespace {

using namespace heddle::io_tests;

task<> ping(stream_socket& from, stream_socket& to, witness& seen) {
  const auto [text, written] = co_await when_all(read_text(to), from.write_all("ping"));
  seen.require(text == "ping", "bytes were lost");
}

/// Sweeps a task on a loop that is there already, so that the points are the task's own.
void sweep_task(const std::function<task<>(witness&)>& work) {
  const loop io{"io"};
  sweep([&](witness& seen) { block_on(io, work(seen)); });
}

TEST(shortages, as_tcp_sockets_open_lose_no_connection) {
  sweep_task([](witness& seen) -> task<> {
    tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
    tcp_stream client = co_await tcp_stream::connect(listener.local_address().to_string());
    tcp_stream server;
    while (!server.is_open()) {
      try {
        server = co_await with_timeout(1min, listener.accept());
      } catch (const std::bad_alloc&) {
      }
    }
    co_await ping(client, server, seen);
  });
}

TEST(shortages, as_unix_sockets_open_leave_no_file) {
  const temporary_folder folder;
  const std::string path = folder / "socket";
  sweep_task([&](witness& seen) -> task<> {
    seen.require(::access(path.c_str(), F_OK) != 0, "the run before left its socket's file");
    unix_listener listener = unix_listener::bind(path);
    auto [client, server] = co_await when_all(unix_stream::connect(path), listener.accept());
    auto [one, other] = unix_stream::pair();
    co_await ping(one, other, seen);
  });
}

TEST(shortages, as_udp_sockets_open_are_named) {
  sweep_task([](witness& seen) -> task<> {
    udp_socket socket = udp_socket::bind("127.0.0.1:0");
    socket.connect(socket.local_address());
    co_await socket.send("ping");
    std::array<char, 8> buffer{};
    const auto received = co_await socket.receive_from(buffer);
    seen.require(received.size == 4, "bytes were lost");
  });
}

TEST(shortages, as_files_open_and_close_are_named) {
  const temporary_folder folder;
  const std::string path = folder / "file";
  sweep_task([&](witness& seen) -> task<> {
    file written = co_await file::open(path, file_mode::write);
    co_await written.write_all("ping");
    co_await written.sync();
    co_await written.close();
    const std::string text = co_await read_file(path);
    seen.require(text == "ping", "bytes were lost");
  });
}

TEST(shortages, as_a_signal_set_starts_leave_the_hosts_handler) {
  sweep_task([](witness& seen) -> task<> {
    struct sigaction action{};
    ::sigaction(SIGUSR1, nullptr, &action);
    seen.require(action.sa_handler == SIG_DFL, "the run before left its handler");
    signal_set signals{SIGUSR1, SIGUSR2};
    ::kill(::getpid(), SIGUSR1);
    const int caught = co_await signals.next();
    seen.require(caught == SIGUSR1, "a signal was lost");
  });
}

task<> stay_connected(stream_socket client, witness& seen, event& has_begun) {
  seen.promise();
  has_begun.set();
  try {
    co_await sleep_for(forever);
  } catch (const cancelled&) {
    seen.require(client.is_open(), "a handler's connection was closed");
  }
  seen.deliver();
}

TEST(shortages, neither_end_a_server_nor_let_its_handlers_outlive_it) {
  const loop io{"io"};
  const loop handlers{"handlers"};
  std::uint64_t failures = 0;
  const auto has_a_handler_failed = [&] {
    const std::uint64_t now = detail::insist([&] { return handlers.stats().errors; });
    return std::exchange(failures, now) != now;
  };
  sweep([&](witness& seen) {
    event has_begun;
    event was_serving;
    const auto handler = [&](tcp_stream client) { return stay_connected(std::move(client), seen, has_begun); };
    tcp_listener listener = tcp_listener::bind("127.0.0.1:0");
    const socket_address address = listener.local_address();
    join_handle<> server =
        spawn(io, serve(handlers, std::move(listener), handler, {.drain_timeout = 1us, .draining = &was_serving}));
    tcp_stream client;
    try {
      client = block_on(io, tcp_stream::connect(address));
      std::array<char, 1> byte{};
      seen.require(eventually([&] { return has_begun.is_set() || server.is_done() || client.try_read(byte); }),
                   "it hangs");
      seen.require(!was_serving.is_set(), "the server ended");
      // With no memory for its frame, the handler has failed, and that is reported.
      if (!has_begun.is_set() && !server.is_done())
        seen.require(eventually(has_a_handler_failed), "a connection was lost");
    } catch (...) {
      seen.receive(std::current_exception());
    }
    server.cancel();
    try {
      server.get();
    } catch (const task_cancelled&) {
    }
  });
}

}  // namespace
}  // namespace heddle::fault_tests
