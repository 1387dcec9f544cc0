#pragma once

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <thread>
#include <utility>

#include "asio_types.hpp"
#include "loop/workloads.hpp"

namespace bench::asio_side {

/// The `Loop` of workloads.hpp.
class event_loop {
 public:
  using timer = steady_timer;

  ~event_loop() { context_.stop(); }

  template <class Function>
  void post(Function function) {
    asio::post(context_, std::move(function));
  }

  executor native() { return context_.get_executor(); }

  timer make_timer() { return timer{context_}; }

  template <class Function>
  void arm(timer& handle, std::chrono::microseconds delay, Function function) {
    handle.expires_after(delay);
    handle.async_wait([function](boost::system::error_code error) {
      if (!error) function();
    });
  }

  bool cancel(timer& handle) { return handle.cancel() == 1; }

  void spawn_counter(tally& finished) { start(count(finished)); }
  void spawn_yielder(tally& resumed, std::size_t times) { start(keep_yielding(resumed, times)); }
  void spawn_sleeper(tally& started, std::chrono::hours time) { start(sleep(started, time)); }

 private:
  void start(coroutine task) { asio::co_spawn(context_.get_executor(), std::move(task), asio::detached); }

  static coroutine count(tally& finished) {
    finished.add();
    co_return;
  }

  coroutine keep_yielding(tally& resumed, std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      co_await asio::post(context_, asio::deferred);
      resumed.add();
    }
  }

  coroutine sleep(tally& started, std::chrono::hours time) {
    timer alarm{context_, time};
    started.add();
    co_await alarm.async_wait(asio::deferred);
  }

  asio::io_context context_{one_thread};
  asio::executor_work_guard<asio::io_context::executor_type> busy_{context_.get_executor()};
  std::jthread thread_{[this] { context_.run(); }};
};

}  // namespace bench::asio_side
