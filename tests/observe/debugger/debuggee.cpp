// Parks some tasks, then stops in the debugger from a handler, which holds their loop as a stuck one would.
#include <chrono>
#include <csignal>
#include <thread>

#include <heddle/heddle.hpp>

namespace {

heddle::task<> fetch_row() { co_await heddle::sleep_for(std::chrono::hours{1}); }
heddle::task<> serve_request() { co_await fetch_row(); }
heddle::task<> ends_at_once() { co_return; }

heddle::task<> fan_out() {
  if (heddle::this_task::id() != 0) co_await heddle::when_all(ends_at_once(), fetch_row(), fetch_row());
}

}  // namespace

int main() {
  heddle::loop io{"io"};
  heddle::pool cpu{"cpu", {.threads = 1}};
  {
    const heddle::loop gone{"gone"};
  }
  for (int i = 0; i < 3; ++i) heddle::spawn(io, serve_request(), {.name = "request"});
  heddle::spawn(cpu, fan_out(), {.name = "fan"});
  heddle::event may_answer;
  heddle::spawn(io, heddle::on(cpu, may_answer.wait()), {.name = "answered"});
  for (const char* parked : {R"(3 x "request" on "io", waiting)", "2 x branch, waiting", "waiting for an event"}) {
    while (!heddle::dump_tasks().contains(parked)) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }
  const auto get_stuck = [&] {
    may_answer.set();
    while (io.stats().handler("answered").waiting == 0) std::this_thread::yield();
    return std::raise(SIGTRAP);
  };
  return heddle::block_on(io, get_stuck, {.name = "stuck"});
}
