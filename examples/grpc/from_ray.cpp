// The same small programs twice: on stand-ins for Ray's Asio layer, and on Heddle.
#include <array>
#include <functional>
#include <iostream>
#include <semaphore>
#include <string>
#include <string_view>
#include <type_traits>

#include <heddle/heddle.hpp>

#include "ray_stand_ins.hpp"

using namespace std::chrono_literals;

namespace {

std::counting_semaphore<> steps_done{0};  // Lets main wait for what runs elsewhere.

void record_beat() { steps_done.release(); }
void sweep() { steps_done.release(); }
void serve_client() { steps_done.release(); }
void show(std::size_t count) {
  std::cout << count << " tasks\n";
  steps_done.release();
}

struct task_table {
  [[nodiscard]] std::size_t count(const std::string& state) const { return state == "running" ? 3 : 0; }
};

namespace before {
using namespace ray;

void post_and_repeat() {
  // snippet: loop-before
  InstrumentedIOContextWithThread thread{"gcs"};
  instrumented_io_context& io = thread.GetIoService();
  io.post([] { record_beat(); }, "node.beat");

  auto runner = PeriodicalRunner::Create(io);
  runner->RunFnPeriodically([] { sweep(); }, 60'000, "node.sweep");
  // end snippet
  steps_done.acquire();
  steps_done.acquire();
  thread.Stop();
}

void shard(std::size_t client_hash) {
  // snippet: pool-before
  IOServicePool pool{4};
  pool.Run();
  pool.Get(client_hash)->post([] { serve_client(); }, "client.serve");
  // end snippet
  steps_done.acquire();
  pool.Stop();
}

// snippet: policy-before
struct Policy {
  static constexpr std::array<std::string_view, 1> kAllDedicatedIOContextNames{"task_io_context"};

  template <class Module>
  static constexpr int GetDedicatedIOContextIndex() {
    return std::is_same_v<Module, task_table> ? 0 : -1;
  }
};
// end snippet

// snippet: postable-before
void AsyncCount(instrumented_io_context& tasks_io, task_table& tasks, Postable<void(std::size_t)> done) {
  tasks_io.post([&tasks, done] { done.Post("task.counted", tasks.count("running")); }, "task.count");
}

void Report(instrumented_io_context& main_io, instrumented_io_context& tasks_io, task_table& tasks) {
  AsyncCount(tasks_io, tasks, {[](std::size_t count) { show(count); }, main_io});
}
// end snippet

void ask_a_module() {
  InstrumentedIOContextWithThread thread{"main"};
  instrumented_io_context& main_io = thread.GetIoService();
  // snippet: provider-before
  task_table tasks;  // Any thread can reach it.
  IOContextProvider<Policy> provider{main_io};
  instrumented_io_context& tasks_io = provider.GetIOContext<task_table>();
  // end snippet
  Report(main_io, tasks_io, tasks);
  steps_done.acquire();
}

}  // namespace before

namespace after {

void post_and_repeat() {
  // snippet: loop-after
  heddle::loop io{"gcs"};
  io.post("node.beat", [] { record_beat(); });

  heddle::periodic sweeping =
      io.every(1min, "node.sweep", [] { sweep(); }, {.first_after = 0s, .pace = heddle::pace::fixed_delay});
  // end snippet
  steps_done.acquire();
  steps_done.acquire();
}

void shard(std::size_t client_hash) {
  // snippet: pool-after
  heddle::loop_pool pool{"net", 4};
  pool.for_key(client_hash).post("client.serve", [] { serve_client(); });
  // end snippet
  steps_done.acquire();
}

// snippet: postable-after
heddle::task<> report(heddle::module_ref<task_table> tasks) {
  show(co_await tasks.call("task.count", &task_table::count, "running"));
}
// end snippet

void ask_a_module() {
  heddle::loop main_io{"main"};
  // snippet: provider-after
  heddle::lanes<heddle::lane<"tasks", task_table>> threads{main_io};
  heddle::owned<task_table> tasks = threads.make<task_table>();  // Only its loop can reach it.
  // end snippet
  heddle::spawn(main_io, report(tasks.ref()));
  steps_done.acquire();
}

}  // namespace after
}  // namespace

int main() {
  before::post_and_repeat();
  before::shard(7);
  before::ask_a_module();
  after::post_and_repeat();
  after::shard(7);
  after::ask_a_module();
}
