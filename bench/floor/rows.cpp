// The floors, beside the same peers and targets as their rows.
#include "floor/sides.hpp"
#include "loop/sides.hpp"
#include "tcp/echo.hpp"

namespace bench {

std::vector<row> floor_rows() {
  return {
      {"floor-timers", "ns/timer", bare::timers, "Asio", asio_side::timers, times_better(8)},
      {"floor-tcp-user", "ns/request", user_cpu_of(raw_side::echo_on_io_uring), "Asio", user_cpu_of(asio_side::echo),
       times_better(5)},
      {"floor-fib-1", "ns/call", bare::fib, "oneTBB", on_threads(1, tbb_pool::fib), times_better(6)},
      {"floor-skynet-1", "ns/node", bare::skynet, "oneTBB", on_threads(1, tbb_pool::skynet), times_better(3.5)},
      {"floor-queens-gain", "ns/solution", on_threads(2, bare::queens), "one thread", on_threads(1, bare::queens),
       times_better(1.9)},
      {"floor-matmul-1", "ns/row", on_threads(1, bare::matmul), "oneTBB", on_threads(1, tbb_pool::matmul),
       times_better(1)},
      {"floor-matmul-gain", "ns/row", on_threads(2, bare::matmul), "one thread", on_threads(1, bare::matmul),
       times_better(1.9)},
      {"floor-offload-1", "ns/trip", bare::offload, "Asio", on_threads(1, asio_pool::offload), times_better(4)},
  };
}

}  // namespace bench
