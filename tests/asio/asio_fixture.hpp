#pragma once

#ifdef ASIO_STANDALONE
#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#else
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#endif

#include <heddle/asio.hpp>

#include "support/support.hpp"

namespace heddle::testing {

namespace net = detail::net;
using error_code = detail::asio_error_code;
using system_error = detail::asio_system_error;
using net::ip::tcp;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline constexpr auto never = net::steady_timer::time_point::max();

/// Two ends of one connection.
struct socket_pair {
  explicit socket_pair(const net::any_io_executor& where) : near{where}, far{where} {
    tcp::acceptor acceptor{where, {net::ip::address_v4::loopback(), 0}};
    near.connect(acceptor.local_endpoint());
    acceptor.accept(far);
    near.set_option(tcp::no_delay{true});
    far.set_option(tcp::no_delay{true});
  }

  tcp::socket near;
  tcp::socket far;
};

/// Keeps a native request in flight, so that the loop sleeps in its driver and not in Asio's reactor.
inline void occupy_driver(const loop& io) {
  spawn(io, []() -> task<> {
    auto listener = tcp_listener::bind("127.0.0.1:0");
    co_await listener.accept();
  });
  quiesce(io);
}

/// Waits until it is cancelled or destroyed, and counts up then.
inline net::awaitable<int> hang_in_asio(std::atomic<int>& unwound, std::atomic<bool>* has_begun = nullptr) {
  const on_exit note{unwound};
  net::steady_timer timer{co_await net::this_coro::executor, never};
  if (has_begun != nullptr) *has_begun = true;
  co_await timer.async_wait(net::use_awaitable);
  co_return -1;
}

inline void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

/// Runs `body` under `co_spawn`, and blocks until it ends.
inline void run_coroutine(const net::any_io_executor& where, std::function<net::awaitable<void>()> body) {
  std::promise<void> ended;
  std::future<void> result = ended.get_future();
  net::co_spawn(where, std::move(body), [ended = std::move(ended)](const std::exception_ptr& error) mutable {
    error ? ended.set_exception(error) : ended.set_value();
  });
  result.get();
}

}  // namespace heddle::testing
