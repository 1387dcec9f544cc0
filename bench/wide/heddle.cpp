#include <heddle/heddle.hpp>

#include <array>
#include <stdexcept>
#include <utility>
#include <vector>

#include "loop/heddle_loop.hpp"
#include "wide/sides.hpp"
#include "wide/workloads.hpp"

namespace bench::heddle_side {
namespace {

using heddle::task;
using namespace std::chrono_literals;

/// Samples `body(steps, done)`, run as so many tasks on one loop.
double in_tasks(std::size_t tasks, std::size_t all_steps, const std::function<task<>(std::size_t, tally&)>& body) {
  event_loop loop;
  return workload::steps_of_tasks(
      loop, tasks, all_steps, [&](std::size_t steps, tally& done) { heddle::spawn(loop.native(), body(steps, done)); });
}

template <std::size_t Size>
task<> hold_a_buffer(tally& done) {
  std::array<char, Size> buffer;
  workload::keep_whole(&buffer);
  co_await heddle::yield();
  workload::keep_whole(&buffer);
  done.add();
}

double frame(effort amount, std::size_t size) {
  const auto child =
      size == workload::small_frame ? hold_a_buffer<workload::small_frame> : hold_a_buffer<workload::large_frame>;
  return in_tasks(100, amount.count(200'000), [&](std::size_t steps, tally& done) -> task<> {
    for (std::size_t i = 0; i < steps; ++i) co_await child(done);
  });
}

double timeout(effort amount, std::size_t tasks) {
  return in_tasks(tasks, amount.count(20'000), [](std::size_t steps, tally& done) -> task<> {
    for (std::size_t i = 0; i < steps; ++i) {
      try {
        co_await heddle::with_timeout(workload::short_limit, heddle::sleep_for(1h));
      } catch (const heddle::timed_out&) {
        done.add();
      }
    }
  });
}

task<> fail_below(std::size_t depth) {
  if (depth == 1) throw std::runtime_error{"expected"};
  co_await fail_below(depth - 1);
}

double exception(effort amount, std::size_t depth) {
  return in_tasks(1, amount.count(20'000 / depth), [&](std::size_t steps, tally& done) -> task<> {
    for (std::size_t i = 0; i < steps; ++i) {
      try {
        co_await fail_below(depth);
      } catch (const std::runtime_error&) {
        done.add();
      }
    }
  });
}

struct successor_module {
  std::size_t after(std::size_t number) { return number + 1; }
};

double call(effort amount, std::size_t callers) {
  heddle::loop home{"module"};
  const heddle::owned<successor_module> module{home};
  return in_tasks(callers, amount.count(2'000 * callers), [&](std::size_t steps, tally& done) -> task<> {
    for (std::size_t i = 0; i < steps; ++i) {
      if (co_await module.call(&successor_module::after, i) == i + 1) done.add();
    }
  });
}

task<> count_child(std::size_t& ended) {
  ++ended;
  co_return;
}

double scope(effort amount, std::size_t children) {
  const double each_scope =
      in_tasks(1, amount.count(200'000 / children), [&](std::size_t steps, tally& done) -> task<> {
        for (std::size_t i = 0; i < steps; ++i) {
          std::size_t ended = 0;
          co_await heddle::with_scope([&](heddle::scope& family) {
            for (std::size_t child = 0; child < children; ++child) family.spawn(count_child(ended));
          });
          if (ended == children) done.add();
        }
      });
  return each_scope / static_cast<double>(children);
}

heddle::generator<std::size_t> numbers_below(std::size_t end) {
  for (std::size_t number = 0; number < end; ++number) co_yield number;
}

double generator(effort amount, std::size_t tasks) {
  return in_tasks(tasks, amount.count(2'000'000), [](std::size_t steps, tally& done) -> task<> {
    auto numbers = numbers_below(steps);
    for (std::size_t i = 0; i < steps; ++i) {
      if (co_await numbers.next() == i) done.add();
    }
  });
}

task<> echo_until_closed(heddle::tcp_stream stream) {
  std::array<char, workload::churn_message_size> buffer{};
  while (const std::size_t size = co_await stream.read_some(buffer)) co_await stream.write_all({buffer.data(), size});
}

double churn(effort amount, std::size_t at_once) {
  heddle::loop io{"echo"};
  auto listener = heddle::tcp_listener::bind("127.0.0.1:0");
  const std::uint16_t port = listener.port();
  heddle::spawn(io, heddle::serve(io, std::move(listener), echo_until_closed));
  return workload::churn(amount, port, at_once);
}

double udp(effort amount, std::size_t size) {
  auto socket = heddle::udp_socket::bind("127.0.0.1:0");
  heddle::loop io{"echo"};
  heddle::spawn(io, [&]() -> task<> {
    std::vector<char> buffer(workload::largest_datagram);
    for (;;) {
      const heddle::datagram got = co_await socket.receive_from(buffer);
      co_await socket.send_to({buffer.data(), got.size}, got.sender);
    }
  });
  return workload::datagrams(amount, socket.port(), size);
}

double file(effort amount, std::size_t size) {
  const workload::cached_file source{size};
  return in_tasks(source.readers, source.reads(amount), [&](std::size_t steps, tally& done) -> task<> {
    heddle::file opened = co_await heddle::file::open(source.path());
    std::vector<char> buffer(size);
    for (std::size_t i = 0; i < steps; ++i) {
      if (co_await opened.read_at(0, buffer) == size && std::exchange(buffer.back(), 0) == source.filling) done.add();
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

}  // namespace bench::heddle_side
