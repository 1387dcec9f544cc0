// One test for each way in which the bridge depends on Asio. These also run against every other flavour and version.
#include "asio/asio_fixture.hpp"

namespace heddle::testing {
namespace {

net::awaitable<void> echo_in_asio(tcp::socket& socket) {
  std::array<char, 4> text{};
  co_await net::async_read(socket, net::buffer(text), net::use_awaitable);
  co_await net::async_write(socket, net::buffer(text), net::use_awaitable);
}

TEST(asio_essentials, sockets_and_coroutines_run_on_the_loop_wherever_it_sleeps) {
  for (const bool has_native_io : {false, true}) {
    loop io{"io"};
    if (has_native_io) occupy_driver(io);
    socket_pair ends{asio_executor(io)};
    for (int round = 0; round < 20; ++round) {
      std::atomic<bool> ended_on_loop{false};
      net::co_spawn(asio_executor(io), echo_in_asio(ends.far),
                    [&](const std::exception_ptr& error) { ended_on_loop = !error && io.is_current(); });
      flush(io);
      std::string text = "ping";
      net::write(ends.near, net::buffer(text));
      text = "....";
      net::read(ends.near, net::buffer(text));
      EXPECT_EQ(text, "ping");
      ASSERT_TRUE(eventually([&] { return ended_on_loop.load(); }));
    }
    EXPECT_GT(io.stats().handler("asio").count + io.stats().handler("asio.io").count, 20U);
  }
}

TEST(asio_essentials, handlers_of_the_io_context_run_on_the_loop_and_are_counted) {
  loop io{"io"};
  net::io_context& context = asio_context(io);
  std::atomic<int> on_loop{0};
  const auto note = [&] { on_loop += io.is_current() && context.get_executor().running_in_this_thread() ? 1 : 0; };
  net::steady_timer timer{context, 1ms};
  timer.async_wait([&](error_code /*error*/) { note(); });
  for (int i = 0; i < 50; ++i) net::post(context, note);
  io.post([&] {
    for (int i = 0; i < 49; ++i) net::post(context, note);
  });
  ASSERT_TRUE(eventually([&] { return on_loop == 100; }));
  EXPECT_EQ(io.stats().handler("asio").count, 100U);
}

TEST(asio_essentials, a_strand_on_a_pool_runs_one_handler_at_a_time_in_order) {
  pool cpu{"cpu", {.threads = 3}};
  const auto strand = net::make_strand(asio_executor(cpu));
  int next = 0;
  std::atomic<int> in_order{0};
  for (int i = 0; i < 1000; ++i) net::post(strand, [&, i] { in_order += next++ == i && cpu.is_current() ? 1 : 0; });
  EXPECT_TRUE(eventually([&] { return in_order == 1000; }));
}

task<> time_out_then_read(socket_pair& ends) {
  std::string text(4, '.');
  EXPECT_THROW(co_await with_timeout(1ms, ends.far.async_read_some(net::buffer(text), use_task)), timed_out);
  EXPECT_EQ(co_await net::async_write(ends.near, net::buffer("ping", 4), use_task), 4U);
  EXPECT_EQ(co_await net::async_read(ends.far, net::buffer(text), use_task), 4U);
  EXPECT_EQ(text, "ping");
  ends.near.close();
  EXPECT_THROW(co_await ends.far.async_read_some(net::buffer(text), use_task), system_error);
}

TEST(asio_essentials, use_task_gives_results_errors_and_timeouts_on_loops_and_pools) {
  const loop io{"io"};
  const pool cpu{"cpu", {.threads = 2}};
  for (const executor& where : {executor{io}, executor{cpu}}) {
    socket_pair ends{asio_executor(where)};
    block_on(where, time_out_then_read(ends));
  }
}

net::awaitable<int> await_task(task<int> inner) { co_return co_await to_awaitable(std::move(inner)); }
task<int> await_awaitable(net::awaitable<int> inner) { co_return co_await std::move(inner); }

TEST(asio_essentials, results_errors_and_cancellation_cross_between_the_two_kinds_of_coroutine) {
  const loop io{"io"};
  const pool cpu{"cpu", {.threads = 2}};
  for (const executor& where : {executor{io}, executor{cpu}}) {
    EXPECT_EQ(block_on(where, await_awaitable(await_task(after(1ms, 7)))), 7);
    EXPECT_THROW(block_on(where, await_awaitable(await_task(fail_after(1ms)))), test_error);

    std::atomic<int> unwound{0};
    std::atomic<bool> has_begun{false};
    auto nested = spawn(where, await_awaitable(await_task(to_task(hang_in_asio(unwound, &has_begun)))));
    ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
    nested.cancel();
    EXPECT_THROW(nested.get(), task_cancelled);
    EXPECT_EQ(unwound, 1);
  }
}

TEST(asio_essentials, a_stop_destroys_unfinished_work_and_objects_outlive_the_loop) {
  std::atomic<int> unwound{0};
  std::optional<socket_pair> ends;
  std::optional<net::strand<net::any_io_executor>> strand;
  {
    const loop io{"io"};
    ends.emplace(asio_executor(io));
    strand.emplace(asio_executor(io));
    std::atomic<bool> has_begun{false};
    net::co_spawn(*strand, hang_in_asio(unwound, &has_begun), [](const std::exception_ptr&, int) { ADD_FAILURE(); });
    ends->far.async_wait(tcp::socket::wait_read, [note = on_exit{unwound}](error_code) { ADD_FAILURE(); });
    ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
  }
  EXPECT_EQ(unwound, 2);
  EXPECT_EQ(net::write(ends->near, net::buffer("ping", 4)), 4U);
  ends.reset();
  strand.reset();
}

TEST(asio_essentials, running_or_stopping_the_context_is_named_and_does_no_harm) {
  const error_log errors;
  const loop io{"io"};
  net::io_context& context = asio_context(io);
  EXPECT_THAT([&] { context.run(); }, throws_with<std::logic_error>("a loop runs this io_context"));
  context.stop();
  ASSERT_TRUE(eventually([&] { return !errors.entries().empty(); }));
  EXPECT_THAT(errors.entries(), ElementsAre(HasSubstr("io_context::stop has no effect")));

  std::atomic<bool> has_run{false};
  net::post(context, [&] { has_run = true; });
  EXPECT_TRUE(eventually([&] { return has_run.load(); }));
}

}  // namespace
}  // namespace heddle::testing
