#include <heddle/heddle.hpp>

#include <array>
#include <string_view>
#include <utility>

#include "harness/measure.hpp"
#include "tcp/echo.hpp"

namespace bench::heddle_side {
namespace {

template <std::size_t BufferSize>
heddle::task<> echo_connection(heddle::tcp_stream stream) {
  std::array<char, BufferSize> buffer{};
  while (const std::size_t size = co_await heddle::with_timeout(read_timeout, stream.read_some(buffer))) {
    co_await stream.write_all(std::string_view{buffer.data(), size});
  }
}

void echo(const report_port& listening, heddle::loop& io, echo_shape shape = {}) {
  const auto handle = shape.message_size > echo_buffer_size ? echo_connection<large_echo_buffer_size>
                                                            : echo_connection<echo_buffer_size>;
  auto listener = heddle::tcp_listener::bind("127.0.0.1:0");
  listening(listener.port());
  heddle::block_on(io, heddle::with_scope([&](heddle::scope& connections) -> heddle::task<> {
                     for (std::size_t i = 0; i < shape.connections; ++i)
                       connections.spawn(handle(co_await listener.accept()));
                   }));
}

void echo_on(const report_port& listening, heddle::backend backend, std::string_view name) {
  heddle::loop io{"echo", {.backend = backend}};
  expect(io.stats().backend == name, "the kernel allows the back end being measured");
  echo(listening, io);
}

}  // namespace

void echo_for(echo_shape shape, const report_port& listening) {
  heddle::loop io{"echo"};
  echo(listening, io, shape);
}

void echo_on_default_backend(const report_port& listening) { echo_for({}, listening); }

void echo_on_io_uring(const report_port& listening) { echo_on(listening, heddle::backend::io_uring, "io_uring"); }

void echo_on_epoll(const report_port& listening) { echo_on(listening, heddle::backend::epoll, "epoll"); }

}  // namespace bench::heddle_side
