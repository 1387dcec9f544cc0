#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "harness/row.hpp"

namespace bench {

constexpr std::size_t connection_count = 256;
constexpr std::size_t echo_buffer_size = 1024;
constexpr std::size_t large_echo_buffer_size = 65536;
constexpr std::chrono::seconds read_timeout{30};

struct echo_shape {
  std::size_t connections = connection_count;
  std::size_t message_size = 64;  ///< A multiple of 8. Beyond `echo_buffer_size`, a server reads into the large size.
};

/// Listens on 127.0.0.1 and reports the port, then echoes on `connection_count` connections, all on one thread and
/// without Nagle's delay, until the client has closed them.
using report_port = std::function<void(std::uint16_t)>;
using echo_server = std::function<void(const report_port&)>;

/// The server's CPU time for each request, in nanoseconds, under load from another process.
sampler user_cpu_of(echo_server server);
sampler total_cpu_of(echo_server server, echo_shape shape = {});

namespace heddle_side {
void echo_for(echo_shape shape, const report_port& listening);
void echo_on_default_backend(const report_port& listening);
void echo_on_io_uring(const report_port& listening);
void echo_on_epoll(const report_port& listening);
}  // namespace heddle_side

namespace asio_side {
void echo_for(echo_shape shape, const report_port& listening);
void echo(const report_port& listening);
}  // namespace asio_side

/// The least that each kernel interface allows: no tasks, no timeouts, no statistics.
namespace raw_side {
void echo_on_io_uring(const report_port& listening);
void echo_on_epoll(const report_port& listening);
}  // namespace raw_side

}  // namespace bench
