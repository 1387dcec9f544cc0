#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <stdexcept>
#include <utility>
#include <vector>

#include "loop/asio_loop.hpp"
#include "wide/sides.hpp"
#include "wide/workloads.hpp"

namespace bench::asio_side {
namespace {

using namespace std::chrono_literals;

template <class IoObject>
using on_context = typename IoObject::template rebind_executor<executor>::other;

/// Samples `body(where, steps, done)`, run as so many coroutines on one loop.
double in_tasks(std::size_t tasks, std::size_t all_steps,
                const std::function<coroutine(executor, std::size_t, tally&)>& body) {
  event_loop loop;
  return workload::steps_of_tasks(loop, tasks, all_steps, [&](std::size_t steps, tally& done) {
    asio::co_spawn(loop.native(), body(loop.native(), steps, done), asio::detached);
  });
}

/// Runs `fn` on `there`, and resumes the caller with its result: two posts, which cost far less than `co_spawn`.
template <class There, class Function>
auto run_on(There there, executor home, Function fn) {
  const auto go = [=](auto resume) {
    asio::post(there, [=, resume = std::move(resume)]() mutable {
      asio::post(home, [resume = std::move(resume), result = fn()]() mutable { std::move(resume)(result); });
    });
  };
  return asio::async_initiate<const asio::deferred_t, void(std::size_t)>(go, asio::deferred);
}

template <std::size_t Size>
coroutine hold_a_buffer(executor where, tally& done) {
  std::array<char, Size> buffer;
  workload::keep_whole(&buffer);
  co_await asio::post(where, asio::deferred);
  workload::keep_whole(&buffer);
  done.add();
}

double frame(effort amount, std::size_t size) {
  const auto child =
      size == workload::small_frame ? hold_a_buffer<workload::small_frame> : hold_a_buffer<workload::large_frame>;
  return in_tasks(100, amount.count(200'000), [&](executor where, std::size_t steps, tally& done) -> coroutine {
    for (std::size_t i = 0; i < steps; ++i) co_await child(where, done);
  });
}

double timeout(effort amount, std::size_t tasks) {
  return in_tasks(tasks, amount.count(20'000), [](executor where, std::size_t steps, tally& done) -> coroutine {
    steady_timer work{where};
    steady_timer limit{where};
    for (std::size_t i = 0; i < steps; ++i) {
      limit.expires_after(workload::short_limit);
      limit.async_wait([&work](boost::system::error_code) { work.cancel(); });
      work.expires_after(1h);
      try {
        co_await work.async_wait(asio::deferred);
      } catch (const boost::system::system_error&) {
        done.add();
      }
    }
  });
}

coroutine fail_below(std::size_t depth) {
  if (depth == 1) throw std::runtime_error{"expected"};
  co_await fail_below(depth - 1);
}

double exception(effort amount, std::size_t depth) {
  return in_tasks(1, amount.count(20'000 / depth), [&](executor, std::size_t steps, tally& done) -> coroutine {
    for (std::size_t i = 0; i < steps; ++i) {
      try {
        co_await fail_below(depth);
      } catch (const std::runtime_error&) {
        done.add();
      }
    }
  });
}

double call(effort amount, std::size_t callers) {
  event_loop home;
  return in_tasks(callers, amount.count(2'000 * callers),
                  [&](executor where, std::size_t steps, tally& done) -> coroutine {
                    for (std::size_t i = 0; i < steps; ++i) {
                      if (co_await run_on(home.native(), where, [i] { return i + 1; }) == i + 1) done.add();
                    }
                  });
}

coroutine count_child(std::size_t& ended) {
  ++ended;
  co_return;
}

/// Asio has no scope. The usual stand-in is a count, and a timer that the last child cancels.
double scope(effort amount, std::size_t children) {
  const double each_scope =
      in_tasks(1, amount.count(200'000 / children), [&](executor where, std::size_t steps, tally& done) -> coroutine {
        steady_timer joined{where, steady_timer::time_point::max()};
        for (std::size_t i = 0; i < steps; ++i) {
          std::size_t ended = 0;
          std::size_t left = children;
          for (std::size_t child = 0; child < children; ++child) {
            asio::co_spawn(where, count_child(ended), [&](const std::exception_ptr&) {
              if (--left == 0) joined.cancel();
            });
          }
          if (left > 0) co_await joined.async_wait(asio::as_tuple(asio::deferred));
          if (ended == children) done.add();
        }
      });
  return each_scope / static_cast<double>(children);
}

asio::awaitable<std::size_t, executor> next_number(std::size_t& state) { co_return state++; }

/// Asio's generator is experimental. The usual stand-in is a coroutine for each item.
double generator(effort amount, std::size_t tasks) {
  return in_tasks(tasks, amount.count(2'000'000), [](executor, std::size_t steps, tally& done) -> coroutine {
    std::size_t state = 0;
    for (std::size_t i = 0; i < steps; ++i) {
      if (co_await next_number(state) == i) done.add();
    }
  });
}

coroutine echo_until_closed(on_context<asio::ip::tcp::socket> socket) {
  socket.set_option(asio::ip::tcp::no_delay{true});
  std::array<char, workload::churn_message_size> buffer{};
  for (;;) {
    const auto [error, size] = co_await socket.async_read_some(asio::buffer(buffer), asio::as_tuple(asio::deferred));
    if (error) co_return;
    co_await asio::async_write(socket, asio::buffer(buffer, size), asio::deferred);
  }
}

coroutine accept_for_ever(on_context<asio::ip::tcp::acceptor> acceptor) {
  for (;;) {
    asio::co_spawn(acceptor.get_executor(), echo_until_closed(co_await acceptor.async_accept(asio::deferred)),
                   asio::detached);
  }
}

double churn(effort amount, std::size_t at_once) {
  event_loop loop;
  on_context<asio::ip::tcp::acceptor> acceptor{loop.native(), {asio::ip::address_v4::loopback(), 0}};
  const std::uint16_t port = acceptor.local_endpoint().port();
  asio::co_spawn(loop.native(), accept_for_ever(std::move(acceptor)), asio::detached);
  return workload::churn(amount, port, at_once);
}

coroutine echo_datagrams(on_context<asio::ip::udp::socket> socket) {
  std::vector<char> buffer(workload::largest_datagram);
  for (asio::ip::udp::endpoint sender;;) {
    const std::size_t size = co_await socket.async_receive_from(asio::buffer(buffer), sender, asio::deferred);
    co_await socket.async_send_to(asio::buffer(buffer, size), sender, asio::deferred);
  }
}

double udp(effort amount, std::size_t size) {
  event_loop loop;
  on_context<asio::ip::udp::socket> socket{loop.native(), {asio::ip::address_v4::loopback(), 0}};
  const std::uint16_t port = socket.local_endpoint().port();
  asio::co_spawn(loop.native(), echo_datagrams(std::move(socket)), asio::detached);
  return workload::datagrams(amount, port, size);
}

/// Asio's files need a build for io_uring alone. The usual stand-in is a `thread_pool`.
double file(effort amount, std::size_t size) {
  const workload::cached_file source{size};
  asio::thread_pool disk{source.readers};
  return in_tasks(
      source.readers, source.reads(amount), [&](executor where, std::size_t steps, tally& done) -> coroutine {
        std::vector<char> buffer(size);
        const auto read = [&] { return static_cast<std::size_t>(pread(source.descriptor(), buffer.data(), size, 0)); };
        for (std::size_t i = 0; i < steps; ++i) {
          const std::size_t got = co_await run_on(disk.get_executor(), where, read);
          if (got == size && std::exchange(buffer.back(), 0) == source.filling) done.add();
        }
      });
}

}  // namespace

wide_side wide() {
  return {workload::capture<event_loop, true>,
          workload::capture<event_loop, false>,
          workload::producers<event_loop>,
          frame,
          timeout,
          exception,
          call,
          scope,
          generator,
          churn,
          udp,
          file};
}

}  // namespace bench::asio_side
