#include <deque>
#include <filesystem>

#include "asio/asio_fixture.hpp"

namespace heddle::testing {
namespace {

static_assert(net::execution::is_executor<asio_executor_type>::value);
static_assert(std::convertible_to<asio_executor_type, net::any_io_executor>);

std::size_t count_links(const char* folder, std::string_view prefix) {
  return static_cast<std::size_t>(std::ranges::count_if(std::filesystem::directory_iterator{folder}, [&](auto& entry) {
    std::error_code is_gone;
    return std::filesystem::read_symlink(entry, is_gone).string().starts_with(prefix);
  }));
}

/// Each of Asio's reactors has one, and Heddle has none.
std::size_t timer_descriptors() { return count_links("/proc/self/fd", "anon_inode:[timerfd]"); }

/// Posts itself until its executor refuses.
struct endless_chain {
  void operator()() const { net::post(where, *this); }
  net::any_io_executor where;
};

TEST(asio_hosting, a_loops_executor_passes_for_its_contexts_and_still_takes_handlers_from_another_loop) {
  const loop home{"home"};
  const loop other{"other"};
  const net::any_io_executor erased = asio_executor(home);
  const auto* const native = erased.target<net::io_context::executor_type>();
  ASSERT_NE(native, nullptr);
  EXPECT_EQ(&native->context(), &asio_context(home));
  EXPECT_TRUE(erased == net::any_io_executor{asio_executor(home)});
  EXPECT_FALSE(erased == net::any_io_executor{asio_executor(other)});
  EXPECT_TRUE(asio_executor_type{asio_executor(home)} == asio_executor(executor{home}));

  net::steady_timer timer{asio_executor(other), 0s};
  std::promise<bool> ran_at_home;
  timer.async_wait(net::bind_executor(erased, [&](auto /*error*/) { ran_at_home.set_value(home.is_current()); }));
  EXPECT_TRUE(ran_at_home.get_future().get());
  flush(home);
}

TEST(asio_hosting, a_loop_has_a_reactor_only_from_first_use_until_its_last_user_is_gone) {
  const std::size_t before = timer_descriptors();
  std::optional<net::steady_timer> timer;
  {
    const loop io{"io"};
    flush(io);
    EXPECT_EQ(timer_descriptors(), before);
    block_on(io, [&] { timer.emplace(asio_executor(io)); });
  }
  EXPECT_EQ(timer_descriptors(), before + 1);
  timer.reset();
  EXPECT_EQ(timer_descriptors(), before);
}

TEST(asio_hosting, threads_that_attach_at_once_get_one_context) {
  const loop io{"io"};
  const auto attach = [&] { return &asio_context(io); };
  auto first = std::async(std::launch::async, attach);
  auto second = spawn(io, attach);
  net::io_context* const context = attach();
  EXPECT_EQ(first.get(), context);
  EXPECT_EQ(second.get(), context);
  EXPECT_EQ(&asio_executor(io).context(), context);
}

TEST(asio_hosting, may_begin_inside_a_private_io_context_on_the_loop) {
  const loop io{"io"};
  std::atomic<bool> has_run{false};
  io.post([&] {
    net::io_context inner;
    net::post(inner, [&] { net::post(asio_context(io), [&] { has_run = true; }); });
    inner.run();
  });
  EXPECT_TRUE(eventually([&] { return has_run.load(); }));
}

TEST(asio_hosting, posts_keep_their_order_with_native_ones_and_with_completions) {
  const loop io{"io"};
  const auto where = asio_executor(io);
  net::steady_timer timer{where, never};
  std::vector<int> order;
  net::post(where, [&] { order.push_back(1); });
  io.post([&] { order.push_back(2); });
  block_on(io, [&] {
    timer.async_wait([&](error_code /*aborted*/) { order.push_back(4); });
    timer.cancel();
    net::post(where, [&] { order.push_back(5); });
    io.post([&] { order.push_back(6); });
    net::dispatch(where, [&] { order.push_back(3); });
  });
  ASSERT_TRUE(eventually([&] { return block_on(io, [&] { return order.size(); }) == 6; }));
  EXPECT_THAT(order, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(asio_hosting, no_post_from_another_thread_is_slept_through) {
  for (const bool has_native_io : {false, true}) {
    const loop io{"io"};
    if (has_native_io) occupy_driver(io);
    net::io_context& context = asio_context(io);
    for (int round = 0; round < 300; ++round) {
      std::promise<void> ran;
      const std::future<void> has_run = ran.get_future();
      net::post(context, [ran = std::move(ran)]() mutable { ran.set_value(); });
      ASSERT_EQ(has_run.wait_for(60s), std::future_status::ready);
      compute_for(round % 16 * 3us);
      flush(io);
    }
  }
}

TEST(asio_hosting, native_timers_fire_while_the_loop_sleeps_in_the_reactor) {
  const loop io{"io"};
  net::steady_timer timer{asio_executor(io), never};
  timer.async_wait([](error_code /*error*/) {});
  for (const auto delay : {1ms, 30ms}) {
    const auto began = clock::now();
    block_on(io, sleep_for(delay));
    EXPECT_GE(clock::now() - began, delay);
  }
}

TEST(asio_hosting, an_idle_loop_sleeps) {
  for (const bool has_native_io : {false, true}) {
    const loop io{"io"};
    if (has_native_io) occupy_driver(io);
    net::steady_timer timer{asio_executor(io), 1ms};
    block_on(io, timer.async_wait(use_task));
    EXPECT_TRUE(eventually([&] {
      const auto before = io.stats().cpu_time;
      std::this_thread::sleep_for(10ms);
      return io.stats().cpu_time == before;
    }));
  }
}

task<> use_both_kinds_of_io(net::any_io_executor where) {
  tcp::acceptor acceptor{where, {net::ip::address_v4::loopback(), 0}};
  const std::string address = "127.0.0.1:" + std::to_string(acceptor.local_endpoint().port());
  auto [server, client] = co_await when_all(acceptor.async_accept(use_task), tcp_stream::connect(address));
  std::array<char, 1> byte{};
  co_await when_all(server.async_read_some(net::buffer(byte), use_task), client.write_all("a"));
  co_await when_all(client.read_some(byte), net::async_write(server, net::buffer("b", 1), use_task));
  EXPECT_EQ(byte[0], 'b');
  co_await sleep_for(1ms);
  co_await net::steady_timer{where, 1ms}.async_wait(use_task);
}

TEST(asio_hosting, endless_work_of_either_kind_starves_nothing_and_does_not_hold_up_the_stop) {
  loop io{"io"};
  net::post(asio_context(io), endless_chain{asio_context(io).get_executor()});
  net::post(asio_executor(io), endless_chain{asio_executor(io)});
  spawn(io, []() -> task<> {
    for (;;) co_await yield();
  });
  block_on(io, use_both_kinds_of_io(asio_executor(io)));
  EXPECT_THAT(io.stop_for(60s), ::testing::IsEmpty());

  pool cpu{"cpu", {.threads = 2}};
  net::post(asio_executor(cpu), endless_chain{asio_executor(cpu)});
  block_on(cpu, use_both_kinds_of_io(asio_executor(cpu)));
  EXPECT_THAT(cpu.stop_for(60s), ::testing::IsEmpty());
}

TEST(asio_hosting, a_batch_of_ready_sockets_is_served_in_few_turns_of_a_slow_neighbour) {
  constexpr int count = 60;
  const loop io{"io"};
  std::deque<socket_pair> connections;
  std::atomic<int> served{0};
  for (int i = 0; i < count; ++i) {
    connections.emplace_back(asio_executor(io)).far.async_wait(tcp::socket::wait_read, [&](error_code) { ++served; });
  }
  const int turns = block_on(io, [&]() -> task<int> {
    for (socket_pair& ends : connections) net::write(ends.near, net::buffer("x", 1));
    for (socket_pair& ends : connections) ends.far.wait(tcp::socket::wait_read);
    int taken = 0;
    for (; served != count; ++taken) {
      compute_for(2ms);
      co_await yield();
    }
    co_return taken;
  });
  EXPECT_LT(turns, count / 4);
}

TEST(asio_hosting, the_watchdog_names_a_stuck_handler) {
  const loop io{"watched"};
  std::atomic<int> plain{0};
  std::atomic<int> named{0};
  const auto watching = on_stall([&](const stall& report) {
    if (report.executor != "watched") return;
    plain += report.handler == "asio" ? 1 : 0;
    named += report.handler == "billing" ? 1 : 0;
  });
  const auto usual_threshold = stall_threshold();
  set_stall_threshold(5ms);
  const auto hold_until = [](std::atomic<int>& reports) { EXPECT_TRUE(eventually([&] { return reports != 0; })); };

  net::steady_timer bare{asio_context(io), 0ms};
  bare.async_wait([&](error_code /*error*/) { hold_until(plain); });
  net::steady_timer labelled{asio_executor(io, "billing"), 0ms};
  labelled.async_wait([&](error_code /*error*/) { hold_until(named); });
  hold_until(plain);
  hold_until(named);
  flush(io);
  set_stall_threshold(usual_threshold);
  EXPECT_EQ(io.stats().handler("billing").count, 1U);
}

TEST(asio_hosting, an_exception_from_a_handler_is_reported_once_and_the_loop_lives_on) {
  const error_log errors;
  const loop io{"io"};
  net::io_context& context = asio_context(io);
  net::post(context, [] { throw test_error{"posted"}; });
  net::post(asio_executor(io, "mine"), [] { throw test_error{"named"}; });
  net::post(context, [&] { net::dispatch(context, [] { throw test_error{"dispatched"}; }); });
  net::steady_timer timer{asio_executor(io), 0ms};
  timer.async_wait([](error_code /*error*/) { throw test_error{"timer"}; });
  ASSERT_TRUE(eventually([&] { return errors.entries().size() >= 4; }));
  flush(io);
  EXPECT_THAT(errors.entries(), ::testing::UnorderedElementsAre("io/asio: posted", "io/mine: named",
                                                                "io/asio: dispatched", "io/asio: timer"));
  EXPECT_EQ(io.stats().handler("asio").failed, 3U);
}

TEST(asio_hosting, a_stop_runs_the_handlers_that_were_accepted) {
  loop io{"io"};
  const auto strand = net::make_strand(asio_executor(io));
  int ran = 0;
  blocker busy{io};
  for (int i = 0; i < 100; ++i) {
    net::post(asio_context(io), [&] { ++ran; });
    net::post(asio_executor(io), [&] { ++ran; });
    net::post(strand, [&] { ++ran; });
  }
  io.request_stop();
  busy.release();
  io.stop();
  EXPECT_EQ(ran, 300);
}

TEST(asio_hosting, each_post_that_races_the_stop_or_follows_it_is_destroyed_once) {
  for (const bool attaches_after_the_end : {false, true}) {
    loop io{"io"};
    if (attaches_after_the_end) io.stop();
    std::atomic<int> destroyed{0};
    for (int i = 0; i < 500; ++i) {
      if (i == 100) io.request_stop();
      if (i == 400) io.stop();
      net::post(asio_context(io), [note = on_exit{destroyed}, i] { EXPECT_LT(i, 400); });
      net::post(asio_executor(io), [note = on_exit{destroyed}, i] { EXPECT_LT(i, 400); });
    }
    EXPECT_TRUE(eventually([&] { return destroyed == 1000; }));
  }
}

TEST(asio_hosting, a_blocking_pool_is_an_executor_too_but_only_a_loop_has_a_context) {
  const blocking_pool disk{"disk"};
  run_coroutine(asio_executor(disk), [&]() -> net::awaitable<void> {
    net::steady_timer timer{co_await net::this_coro::executor, 1ms};
    co_await timer.async_wait(net::use_awaitable);
    EXPECT_TRUE(disk.is_current());
  });
  EXPECT_THAT([&] { static_cast<void>(asio_context(disk)); }, throws_with<std::invalid_argument>("use asio_executor"));
}

TEST(asio_hosting, a_second_asio_on_one_loop_is_refused_by_name) {
  const loop io{"io"};
  static_cast<void>(asio_executor(io));
  const detail::asio_flavour other{"another Asio", 199'901, nullptr};
  EXPECT_THAT([&] { detail::asio_host::of(io.core(), other); }, throws_with<std::logic_error>("another Asio 1.999.1"));
}

TEST(asio_hosting, a_pools_stop_runs_the_handlers_that_wait_in_a_strand) {
  pool cpu{"cpu", {.threads = 2}};
  const auto strand = net::make_strand(asio_executor(cpu));
  std::promise<void> entered;
  std::promise<void> released;
  net::post(strand, [&] {
    entered.set_value();
    released.get_future().wait();
  });
  entered.get_future().wait();
  int ran = 0;
  for (int i = 0; i < 100; ++i) net::post(strand, [&] { ++ran; });
  cpu.request_stop();
  released.set_value();
  cpu.stop();
  EXPECT_EQ(ran, 100);
}

}  // namespace
}  // namespace heddle::testing
