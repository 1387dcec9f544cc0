#include <heddle/io/serve.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include <heddle/core/event.hpp>
#include <heddle/core/failure.hpp>
#include <heddle/core/intrusive_list.hpp>
#include <heddle/core/root.hpp>
#include <heddle/core/sleep.hpp>
#include <heddle/core/wait_queue.hpp>
#include <heddle/flow/result.hpp>
#include <heddle/flow/when_any.hpp>

#include "io/growing_pause.hpp"
#include "io/lingering_close.hpp"
#include "io/socket_setup.hpp"

namespace heddle {
namespace detail {
namespace {

/// The handlers and lingering closes of one `serve` that have not ended. They end on their own executors.
class handler_set : pinned {
 public:
  handler_set(const acceptor& source, time_span linger_timeout) noexcept
      : source_{source}, linger_timeout_{linger_timeout} {}

  /// Takes `socket` and starts its handler, unless `where` refuses or this throws. The handler starts even if it is
  /// cancelled first.
  bool try_start(const executor& where, socket_pin& socket, label name) {
    auto added = std::make_unique<handler>(*this, socket.get()->pin());
    added->work = make_root([this, &socket = added->unstarted] { return source_.handle(std::move(socket)); }, name,
                            priority::normal);
    added->work->always_starts = true;
    added->unstarted = socket.get()->pin();
    if (linger_timeout_.get() > clock::duration::zero()) socket.get()->linger_on_close();
    if (!added->work->submit_to(where.core(), admission::unless_stopping)) {
      added->work->is_result_taken = true;
      return false;
    }
    socket = {};
    if (!try_enlist(added)) linger(*added->socket.get());
    return true;
  }

  /// Waits until fewer than `bound` are left.
  class [[nodiscard]] fewer_than final : public waiter {
   public:
    fewer_than(handler_set& set, std::size_t bound) noexcept : set_{set}, bound_{bound} {}

    bool start() noexcept {
      wait_queue::access access{set_.changes_};
      if (set_.count_ < bound_) return true;
      set_.awaited_bound_ = bound_;
      access.enqueue(*this);
      return false;
    }

   private:
    handler_set& set_;
    std::size_t bound_;
  };

  void end_reads() {
    const std::lock_guard lock{mutex_};
    running_.for_each([](handler& entry) { entry.socket.get()->end_reads(); });
  }

  void cancel() {
    const std::lock_guard lock{mutex_};
    is_cancelled_ = true;
    running_.for_each([](handler& entry) { entry.work->request_cancel(); });
  }

 private:
  struct handler final : root_observer, list_link {
    handler(handler_set& set, socket_pin connection) noexcept : owner{set}, socket{std::move(connection)} {}
    void root_ended(root& /*ended*/) noexcept override { owner.remove(std::unique_ptr<handler>{this}); }

    handler_set& owner;
    socket_pin socket;
    socket_pin unstarted;     ///< The connection, until the handler takes it.
    root_pointer<void> work;  ///< Dropping it reports a failure.
  };

  /// Takes an entry whose work has been submitted, unless that has ended already.
  bool try_enlist(std::unique_ptr<handler>& added) noexcept {
    const std::lock_guard lock{mutex_};
    if (!added->work->join.observe(*added)) return false;
    if (is_cancelled_) added->work->request_cancel();
    running_.push_back(*added.release());
    const wait_queue::access access{changes_};
    ++count_;
    return true;
  }

  /// Finishes the close of a connection whose handler has ended. That is a task of its own, so that the handler's
  /// failure is reported at once, and a connection that need not linger pays nothing.
  void linger(socket_state& socket) noexcept {
    unique_descriptor kept = socket.take_lingering();
    if (!kept) return;
    try {
      stream_socket connection{socket_state::create(std::move(kept), socket.subject())};
      auto added = std::make_unique<handler>(*this, socket.pin());
      added->work =
          make_root(close_lingering(std::move(connection), linger_timeout_), "serve.linger", priority::normal);
      if (added->work->submit_to(executor::current().core(), admission::unless_stopping)) {
        try_enlist(added);
      } else {
        added->work->is_result_taken = true;
      }
    } catch (...) {
      report_error(std::current_exception());
    }
  }

  void remove(std::unique_ptr<handler> ended) noexcept {
    {
      const std::lock_guard lock{mutex_};
      ended->unlink();
    }
    linger(*ended->socket.get());  // Before the count falls, so that the set stays.
    ended.reset();
    wait_queue::access access{changes_};  // Once it is released, the set may be gone.
    if (--count_ < awaited_bound_) access.wake_all();
  }

  const acceptor& source_;
  const time_span linger_timeout_;
  std::mutex mutex_;  ///< Guards the two below.
  intrusive_list<handler> running_;
  bool is_cancelled_ = false;
  wait_queue changes_;  ///< Guards the two below. One task waits here at a time.
  std::size_t count_ = 0;
  std::size_t awaited_bound_ = 0;
};

/// Picks a connection's executor by its peer.
using placement = std::function<executor(const socket_address&)>;

task<> accept_all(acceptor& source, handler_set& handlers, const placement& place, const serve_options& options) {
  bool has_reported_refusal = false;
  socket_pin connection;  // Kept through a shortage of memory.
  for (growing_pause pause;;) {
    try {
      co_await handler_set::fewer_than{handlers, options.max_connections};
      if (connection.get() == nullptr) connection = co_await accept_connection(socket_state::of(source.listener()));
      const executor where = place(connection.get()->subject());
      if (handlers.try_start(where, connection, options.name)) {
        pause = {};
        continue;
      }

      if (!is_cancelled() && !std::exchange(has_reported_refusal, true)) {
        report_error(std::make_exception_ptr(executor_stopped{
            "serve: \"" + where.name() + "\" has stopped; its connections now run beside the listener"}));
      }
      if (handlers.try_start(executor::current(), connection, options.name)) continue;
      co_await source.handle(
          std::exchange(connection, {}));  // This executor is stopping too, so this task is being cancelled.
      continue;
    } catch (const std::bad_alloc&) {
      if (pause.is_first()) report_error(std::current_exception());
    }
    co_await sleep_for(pause.next());
  }
}

task<> drain(acceptor& source, handler_set& handlers, const serve_options& options) {
  source.listener().close();
  if (options.drain_ends_reads) handlers.end_reads();
  if (options.draining != nullptr) options.draining->set();
  if (options.drain_timeout.get() > clock::duration::zero()) {
    try {
      co_await when_any(handler_set::fewer_than{handlers, 1}, sleep_for(options.drain_timeout));
    } catch (...) {  // The handlers borrow the set, so they must end all the same.
      report_error(std::current_exception());
    }
  }
  handlers.cancel();
  co_await handler_set::fewer_than{handlers, 1};
}

task<> run_server(std::unique_ptr<acceptor> source, placement place, serve_options options) {
  if (options.max_connections == 0) throw std::invalid_argument{"serve: max_connections must be at least 1"};
  handler_set handlers{*source, options.linger_timeout};
  co_await finally(accept_all(*source, handlers, place, options), drain(*source, handlers, options));
}

}  // namespace

task<> serve_on(loop_pool& shards, std::unique_ptr<acceptor> source, const serve_options& options) {
  const auto place = [&shards, key = options.key](const socket_address& peer) -> executor {
    return key != nullptr ? shards.for_key(key(peer)) : shards.next();
  };
  return run_server(std::move(source), place, options);
}

task<> serve_on(const executor& target, std::unique_ptr<acceptor> source, const serve_options& options) {
  return run_server(std::move(source), [target](const socket_address&) { return target; }, options);
}

}  // namespace detail

std::size_t by_peer_host(const socket_address& peer) { return std::hash<std::string>{}(peer.host()); }

}  // namespace heddle
