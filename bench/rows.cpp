// The table of rows. To add one, write a sampler for each side and name them here.
#include <algorithm>
#include <iterator>

#include "compile/timing.hpp"
#include "harness/row.hpp"
#include "loop/sides.hpp"
#include "pool/sides.hpp"
#include "sync/sides.hpp"
#include "tcp/echo.hpp"

namespace bench {

std::vector<row> all_rows() {
  std::vector<row> rows{
      {"post-local", "ns/post", heddle_side::post_local, "Asio", asio_side::post_local, times_better(2)},
      {"post-remote", "ns/post", heddle_side::post_remote, "Asio", asio_side::post_remote, times_better(5), 9},
      {"round-trip", "ns/trip", heddle_side::round_trip, "Asio", asio_side::round_trip, times_better(10)},
      {"light-load", "ns CPU/post", heddle_side::light_load, "Asio", asio_side::light_load, share_of_peer(1.25)},
      {"timers", "ns/timer", heddle_side::timers, "Asio", asio_side::timers, times_better(8)},
      {"spawn", "ns/task", heddle_side::spawn, "Asio", asio_side::spawn, times_better(10)},
      {"yield", "ns/yield", heddle_side::yield, "Asio", asio_side::yield, times_better(6)},
      {"parked", "bytes/task", heddle_side::parked, "Asio", asio_side::parked, share_of_peer(0.5)},
      {"tcp-user", "ns/request", user_cpu_of(heddle_side::echo_on_default_backend), "Asio",
       user_cpu_of(asio_side::echo), times_better(5)},
      {"tcp-total/io_uring", "ns/request", total_cpu_of(heddle_side::echo_on_io_uring), "raw io_uring",
       total_cpu_of(raw_side::echo_on_io_uring), share_of_peer(1.08), 15},
      {"tcp-total/epoll", "ns/request", total_cpu_of(heddle_side::echo_on_epoll), "raw epoll",
       total_cpu_of(raw_side::echo_on_epoll), share_of_peer(1.08), 15},
      {"isolation", "us at p99", heddle_side::isolation_on_lanes, "one loop", heddle_side::isolation_on_one_loop,
       times_better(100)},
      {"compile", "ms", compile_time_of("heddle_echo.cpp"), "Asio", compile_time_of("asio_echo.cpp"),
       share_of_peer(0.5)},
  };
  std::ranges::move(pool_rows(), std::back_inserter(rows));
  std::ranges::move(sync_rows(), std::back_inserter(rows));
#ifdef BENCH_HAS_ASIO
  std::ranges::move(asio_rows(), std::back_inserter(rows));
#endif
#ifdef BENCH_HAS_GRPC
  std::ranges::move(grpc_rows(), std::back_inserter(rows));
#endif
  return rows;
}

}  // namespace bench
