#include "asio/asio_fixture.hpp"
// After the fixture, which includes what this forgets to.
#include <boost/asio/experimental/awaitable_operators.hpp>

namespace heddle::testing {
namespace {

/// An operation that hands its completion handler to `use`.
template <class Signature, class Use>
auto operation_that(Use use) {
  return net::async_initiate<const use_task_t&, Signature>(std::move(use), use_task);
}

TEST(asio_tasks, every_shape_of_completion_becomes_a_result) {
  const loop io{"io"};
  block_on(io, net::post(asio_executor(io), use_task));
  EXPECT_EQ(block_on(io, operation_that<void(int)>([](auto handler) { handler(1); })), 1);
  EXPECT_EQ(block_on(io, operation_that<void(const error_code&, int, const std::string&)>(
                             [](auto handler) { handler(error_code{}, 2, "two"); })),
            std::tuple(2, "two"));
  EXPECT_EQ(*block_on(io, operation_that<void(std::exception_ptr, std::unique_ptr<int>)>(
                              [](auto handler) { handler(nullptr, std::make_unique<int>(3)); })),
            3);
}

TEST(asio_tasks, an_operation_that_throws_or_drops_its_handler_ends_the_wait) {
  const loop io{"io"};
  EXPECT_THROW(block_on(io, operation_that<void()>([](auto /*handler*/) { throw test_error{}; })), test_error);
  EXPECT_THROW(block_on(io, operation_that<void()>([](auto /*handler*/) {})), executor_stopped);
}

TEST(asio_tasks, an_operation_does_not_start_unless_it_is_awaited_by_a_live_task) {
  const loop io{"io"};
  const auto forbidden = [] { return operation_that<void()>([](auto /*handler*/) { ADD_FAILURE(); }); };
  static_cast<void>(forbidden());
  event has_begun;
  auto waiting = spawn(io, [&]() -> task<> {
    has_begun.set();
    while (!is_cancelled()) std::this_thread::yield();
    co_await forbidden();
  });
  ASSERT_TRUE(eventually([&] { return has_begun.is_set(); }));
  waiting.cancel();
  EXPECT_THROW(waiting.get(), task_cancelled);
}

TEST(asio_tasks, an_abort_that_the_task_did_not_ask_for_is_an_error) {
  const loop io{"io"};
  net::steady_timer timer{asio_executor(io), never};
  auto waiting = spawn(io, timer.async_wait(use_task));
  quiesce(io);
  io.post([&] { timer.cancel(); });
  EXPECT_THROW(waiting.get(), system_error);
}

TEST(asio_tasks, an_operation_that_ignores_cancellation_is_waited_for_and_gives_its_result) {
  const loop io{"io"};
  const auto answers_late = [](auto handler) {
    const auto shared = std::make_shared<decltype(handler)>(std::move(handler));
    shared->get_cancellation_slot().assign(
        [shared](net::cancellation_type /*type*/) { net::post(shared->get_executor(), [shared] { (*shared)(42); }); });
  };
  auto waiting = spawn(io, operation_that<void(int)>(answers_late));
  quiesce(io);
  waiting.cancel();
  EXPECT_EQ(waiting.get(), 42);
}

TEST(asio_tasks, a_task_stays_on_its_executor_whoever_serves_the_object) {
  const loop io{"io"};
  const loop other{"other"};
  net::io_context foreign;
  auto keeps_running = net::make_work_guard(foreign);
  const std::jthread runner{[&] { foreign.run(); }};
  for (const net::any_io_executor& where : {net::any_io_executor{asio_executor(other)}, {foreign.get_executor()}}) {
    block_on(io, [&]() -> task<> {
      net::steady_timer timer{where, 1ms};
      co_await timer.async_wait(use_task);
      EXPECT_TRUE(io.is_current());
      timer.expires_at(never);
      EXPECT_THROW(co_await with_timeout(1ms, timer.async_wait(use_task)), timed_out);
    });
  }
  keeps_running.reset();
}

task<> send_counting(tcp::socket& socket, int count) {
  for (int i = 0; i < count; ++i) {
    const auto byte = static_cast<char>(i);
    co_await net::async_write(socket, net::buffer(&byte, 1), use_task);
    if (i % 3 == 0) co_await sleep_for(i % 7 * 30us);
  }
}

/// Reads in pieces of five, under limits so short that many reads are cut short.
task<std::string> read_impatiently(tcp::socket& socket, std::size_t count) {
  std::string received(count, '\0');
  for (std::size_t size = 0, round = 0; size < count; ++round) {
    try {
      const auto rest = net::buffer(net::buffer(received) + size, 5);
      size += co_await with_timeout(round % 8 * 40us, net::async_read(socket, rest, use_task));
    } catch (const transfer_timed_out& partial) {
      size += partial.bytes_transferred();
    } catch (const timed_out&) {
    }
  }
  co_return received;
}

TEST(asio_tasks, reads_that_race_their_timeouts_lose_no_byte) {
  constexpr int count = 300;
  std::string expected;
  for (int i = 0; i < count; ++i) expected += static_cast<char>(i);
  const loop io{"io"};
  const loop peer{"peer"};
  const pool cpu{"cpu", {.threads = 3}};
  for (const executor& where : {executor{io}, executor{cpu}}) {
    socket_pair ends{asio_executor(where)};
    auto sending = spawn(peer, send_counting(ends.near, count));
    EXPECT_EQ(block_on(where, read_impatiently(ends.far, count)), expected);
    sending.get();
  }
}

TEST(asio_tasks, a_cancelled_write_tells_how_far_it_got) {
  const loop io{"io"};
  socket_pair ends{asio_executor(io)};
  ends.near.set_option(tcp::socket::send_buffer_size{4096});
  ends.far.set_option(tcp::socket::receive_buffer_size{65536});
  std::string data(4 << 20, 'x');
  std::size_t written = 0;
  auto writing = spawn(io, [&]() -> task<> {
    try {
      co_await net::async_write(ends.near, net::buffer(data), use_task);
    } catch (const transfer_cancelled& partial) {
      written = partial.bytes_transferred();
      throw;
    }
  });
  ends.far.wait(tcp::socket::wait_read);
  writing.cancel();
  EXPECT_THROW(writing.get(), task_cancelled);
  ends.near.close();
  error_code end;
  EXPECT_EQ(net::read(ends.far, net::buffer(data), end), written);
  EXPECT_EQ(end, net::error::eof);
}

TEST(asio_tasks, cancelling_from_another_thread_at_any_moment_gives_exactly_one_outcome) {
  const loop io{"io"};
  const pool cpu{"cpu", {.threads = 3}};
  for (const executor& where : {executor{io}, executor{cpu}}) {
    socket_pair ends{asio_executor(where)};
    for (int round = 0; round < 200; ++round) {
      char byte = 0;
      auto reading = spawn(where, net::async_read(ends.far, net::buffer(&byte, 1), use_task));
      compute_for(round % 10 * 10us);
      net::write(ends.near, net::buffer("x", 1));
      compute_for(round % 7 * 5us);
      reading.cancel();
      try {
        ASSERT_EQ(reading.get(), 1U);
      } catch (const task_cancelled&) {
        ASSERT_EQ(byte, 0);
        net::read(ends.far, net::buffer(&byte, 1));
      }
      ASSERT_EQ(byte, 'x');
    }
  }
}

TEST(asio_tasks, a_stop_cancels_the_wait_and_serves_asio_for_the_clean_up) {
  loop io{"io"};
  pool cpu{"cpu", {.threads = 2}};
  for (executor_owner* const where : std::array<executor_owner*, 2>{&io, &cpu}) {
    net::steady_timer timer{asio_executor(*where), never};
    std::atomic<bool> has_begun{false};
    bool has_cleaned_up = false;
    auto waiting = spawn(*where, finally(
                                     [&] {
                                       has_begun = true;
                                       return timer.async_wait(use_task);
                                     },
                                     [&]() -> task<> {
                                       timer.expires_after(1ms);
                                       co_await timer.async_wait(use_task);
                                       co_await net::post(asio_executor(*where), use_task);
                                       has_cleaned_up = true;
                                     }));
    ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
    where->stop();
    EXPECT_THROW(waiting.get(), task_cancelled);
    EXPECT_TRUE(has_cleaned_up);
  }
}

TEST(asio_tasks, a_wait_on_another_loop_that_ends_is_told_so) {
  const loop io{"io"};
  loop other{"other"};
  net::steady_timer timer{asio_executor(other), never};
  auto waiting = spawn(io, timer.async_wait(use_task));
  quiesce(io);
  other.stop();
  EXPECT_THROW(waiting.get(), executor_stopped);
  EXPECT_THROW(block_on(io, timer.async_wait(use_task)), executor_stopped);
}

struct ticket {
  explicit ticket(int value) : number{std::make_unique<int>(value)} {}
  std::unique_ptr<int> number;
};

net::awaitable<ticket> fetch_ticket(executor cpu) {
  co_return co_await to_awaitable(on(cpu, [] { return ticket{5}; }));
}

TEST(asio_tasks, a_result_needs_no_default_constructor_and_no_copy) {
  const loop io{"io"};
  const pool cpu{"cpu", {.threads = 1}};
  EXPECT_EQ(*block_on(io, to_task(fetch_ticket(cpu))).number, 5);
}

TEST(asio_tasks, async_spawn_runs_there_and_completes_here) {
  const loop io{"io"};
  const pool cpu{"cpu", {.threads = 1}};
  run_coroutine(asio_executor(io), [&]() -> net::awaitable<void> {
    const auto is_on_pool = [&] { return cpu.is_current(); };
    const spawn_options options{.name = "offloaded"};
    EXPECT_TRUE(co_await async_spawn(cpu, is_on_pool, net::use_awaitable, options));
    EXPECT_TRUE(io.is_current());
    EXPECT_THROW(co_await async_spawn(cpu, fail_after(0ms), net::use_awaitable), test_error);
  });
  EXPECT_EQ(cpu.stats().handler("offloaded").count, 1U);
}

TEST(asio_tasks, async_spawn_reports_cancellation_and_refusal) {
  const loop io{"io"};
  pool cpu{"cpu", {.threads = 1}};
  std::atomic<int> unwound{0};
  net::cancellation_signal signal;
  const auto outcome_of = [&](const std::function<void()>& meanwhile) {
    std::promise<std::exception_ptr> answer;
    auto error = answer.get_future();
    auto handler = [answer = std::move(answer)](std::exception_ptr thrown, int) mutable { answer.set_value(thrown); };
    async_spawn(cpu, hang(unwound),
                net::bind_cancellation_slot(signal.slot(), net::bind_executor(asio_executor(io), std::move(handler))));
    meanwhile();
    rethrow(error.get());
  };
  EXPECT_THROW(outcome_of([&] { signal.emit(net::cancellation_type::terminal); }), system_error);
  signal.emit(net::cancellation_type::terminal);  // Too late, and harmless.
  cpu.stop();
  EXPECT_THROW(outcome_of([] {}), executor_stopped);
}

TEST(asio_tasks, cancelling_both_sides_of_an_asio_race_is_a_cancellation) {
  const loop io{"io"};
  std::atomic<int> unwound = 0;
  using net::experimental::awaitable_operators::operator||;
  EXPECT_THROW(block_on(io, with_timeout(5ms, to_task(hang_in_asio(unwound) || hang_in_asio(unwound)))), timed_out);
}

}  // namespace
}  // namespace heddle::testing
