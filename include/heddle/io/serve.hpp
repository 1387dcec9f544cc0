#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <heddle/core/clock.hpp>
#include <heddle/core/executor.hpp>
#include <heddle/core/task.hpp>
#include <heddle/exec/loop_pool.hpp>
#include <heddle/io/tcp.hpp>
#include <heddle/io/unix_socket.hpp>

namespace heddle {

class event;

/// A `serve_options::key` that keeps all connections from one host on one loop.
std::size_t by_peer_host(const socket_address& peer);

struct serve_options {
  /// The handlers' name in statistics and error reports.
  label name = "serve.connection";
  /// While this many handlers run or connections linger, further clients wait in the listener's backlog.
  std::size_t max_connections = SIZE_MAX;
  /// Places each connection with `loop_pool::for_key`. Null means round robin.
  std::size_t (*key)(const socket_address& peer) = nullptr;
  /// How long handlers may go on after `serve` is cancelled, before they are cancelled too.
  time_span drain_timeout{};
  /// If true, idle connections do not hold up the drain: between records, a read that finds nothing waiting gives the
  /// end of the stream. A record that has begun is waited for. See `read_position`.
  bool drain_ends_reads = false;
  /// If not null, set when the drain begins.
  event* draining = nullptr;
  /// How long a TCP connection that its handler has closed may linger, discarding input, until the peer has what was
  /// written. Zero closes it at once.
  time_span linger_timeout = std::chrono::seconds{30};
};

namespace detail {

/// The parts of `serve` that depend on its arguments' types.
class acceptor {
 public:
  virtual ~acceptor() = default;
  virtual socket_handle& listener() noexcept = 0;
  [[nodiscard]] virtual task<> handle(socket_pin connection) const = 0;
};

template <class Listener, class Handler>
class typed_acceptor final : public acceptor {
  using stream = typename Listener::stream_type;
  template <class Callable>
  static constexpr bool takes_stream =
      std::is_invocable_r_v<task<>, Callable, stream> || std::is_invocable_r_v<task<>, Callable, stream&>;
  static_assert(takes_stream<Handler&>,
                "heddle: serve needs a handler `task<> (tcp_stream)`, or `task<> (unix_stream)` for a unix_listener");
  static_assert(takes_stream<const Handler&> || !takes_stream<Handler&>,
                "heddle: all connections share serve's handler, so it cannot be a mutable lambda");

 public:
  typed_acceptor(Listener listener, Handler handler) : listener_{std::move(listener)}, handler_{std::move(handler)} {}
  socket_handle& listener() noexcept override { return listener_; }

  // The stream lives in this frame, so a handler that takes it by reference is safe too.
  [[nodiscard]] task<> handle(socket_pin connection) const override {
    stream accepted{std::move(connection)};
    try {
      if constexpr (std::is_invocable_v<const Handler&, stream>) {
        co_await handler_(std::move(accepted));
      } else {
        co_await handler_(accepted);
      }
    } catch (const server_draining&) {  // The drain has sent an idle client away, which is no failure.
    }
  }

 private:
  Listener listener_;
  Handler handler_;
};

task<> serve_on(loop_pool& shards, std::unique_ptr<acceptor> source, const serve_options& options);
task<> serve_on(const executor& target, std::unique_ptr<acceptor> source, const serve_options& options);

}  // namespace detail

/// Accepts connections and runs `handler(stream)` for each as a task of its own on `where`, a `loop_pool` or an
/// executor. A handler's exception goes to `on_error` and affects no other.
///
/// It runs until it is cancelled, and then drains: it closes the listener, gives the handlers and lingering connections
/// `drain_timeout` to end, cancels the rest, and throws `cancelled` once all have ended.
template <class Where, class Listener, class Handler>
task<> serve(Where&& where, Listener listener, Handler handler, const serve_options& options = {}) {
  using typed = detail::typed_acceptor<Listener, Handler>;
  return detail::serve_on(where, std::unique_ptr<detail::acceptor>{new typed{std::move(listener), std::move(handler)}},
                          options);
}

}  // namespace heddle
