#include <memory>
#include <mutex>
#include <vector>

#include <heddle/heddle.hpp>

heddle::task<int> count();
heddle::task<bool> is_allowed();
heddle::task<> work(int amount);

// expect: tests a task that has not run
bool test_a_task() { return !count(); }

// expect: Value = bool.*a task is not its result|a task is not its result.*operator bool
bool test_a_task_of_bool() { return !is_allowed(); }

// expect: Value = int.*a task is not its result|a task is not its result.*operator int
int take_a_task_for_its_result() { return count(); }

// expect: a task needs an executor
int treat_a_task_as_a_future() { return count().get(); }

// expect: pass it with std::move
void run_a_task_twice(heddle::loop& io, heddle::task<> once) { heddle::spawn(io, once); }

// expect: a send that fails would lose this value
void convert_on_sending(const heddle::sender<std::shared_ptr<int>>& tx, std::unique_ptr<int> job) {
  static_cast<void>(tx.try_send(std::move(job)));
}

// expect: when_all uses up its tasks
heddle::task<> copy_tasks_for_all(std::vector<heddle::task<>> tasks) { co_await heddle::when_all(tasks); }

// expect: when_any uses up its tasks
heddle::task<> copy_tasks_for_any(std::vector<heddle::task<>> tasks) { co_await heddle::when_any(tasks); }

// expect: spawn passes on no arguments
void spawn_like_a_thread(heddle::loop& io) { heddle::spawn(io, work, 1); }

// expect: give a coroutine its arguments by calling it
void leave_out_the_arguments(heddle::loop& io) { heddle::block_on(io, work); }

// expect: a time needs a unit
heddle::task<> sleep_for_a_number() { co_await heddle::sleep_for(100); }

// expect: only its guard unlocks
void lock_like_a_thread(heddle::mutex& lock) { const std::lock_guard guard{lock}; }

int square(int number);

// expect: the name is an option; write spawn
void name_a_spawn_like_a_post(heddle::loop& io) { heddle::spawn(io, "count", count()); }

// expect: the name is an option; write on
void name_a_call_like_a_post(heddle::pool& cpu) { heddle::on(cpu, "count", count); }

// expect: on passes on no arguments
void call_like_a_thread(heddle::pool& cpu) { heddle::on(cpu, square, 3); }

// expect: put a plain function's call in a lambda
void call_a_plain_function_too_early(heddle::pool& cpu) { heddle::on(cpu, square(3)); }

// expect: the limit comes first
void put_the_limit_last() { heddle::with_timeout(count(), std::chrono::seconds{1}); }

// expect: write co_await tx.send
bool test_a_send(const heddle::sender<int>& tx) { return !tx.send(1); }

// expect: write co_await rx.recv
bool test_a_receive(const heddle::receiver<int>& rx) { return !rx.recv(); }
