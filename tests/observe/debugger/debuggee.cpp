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
  for (const char* parked : {R"(3 x "request" on "io", waiting)", "2 x branch, waiting"}) {
    while (!heddle::dump_tasks().contains(parked)) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }
  return heddle::block_on(io, [] { return std::raise(SIGTRAP); }, {.name = "stuck"});
}
