#pragma once

#include <heddle/heddle.hpp>

#include <chrono>
#include <utility>

#include "loop/workloads.hpp"

namespace bench::heddle_side {

/// The `Loop` of workloads.hpp.
class event_loop {
 public:
  using timer = heddle::timer;

  template <class Function>
  void post(Function function) {
    loop_.post("bench.post", std::move(function));
  }

  heddle::loop& native() { return loop_; }

  timer make_timer() { return {}; }

  template <class Function>
  void arm(timer& handle, std::chrono::microseconds delay, Function function) {
    handle = loop_.post_after(delay, "bench.timer", std::move(function));
  }

  bool cancel(timer& handle) { return handle.cancel(); }

  void spawn_counter(tally& finished) { heddle::spawn(loop_, count(finished)); }
  void spawn_yielder(tally& resumed, std::size_t times) { heddle::spawn(loop_, keep_yielding(resumed, times)); }
  void spawn_sleeper(tally& started, std::chrono::hours time) { heddle::spawn(loop_, sleep(started, time)); }

 private:
  static heddle::task<> count(tally& finished) {
    finished.add();
    co_return;
  }

  static heddle::task<> keep_yielding(tally& resumed, std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      co_await heddle::yield();
      resumed.add();
    }
  }

  static heddle::task<> sleep(tally& started, std::chrono::hours time) {
    started.add();
    co_await heddle::sleep_for(time);
  }

  heddle::loop loop_{"bench"};
};

}  // namespace bench::heddle_side
