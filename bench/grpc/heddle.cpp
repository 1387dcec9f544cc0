#include <calculator.grpc.pb.h>

#include <heddle/grpc.hpp>
#include <heddle/heddle.hpp>

#include "grpc/sides.hpp"

namespace bench::heddle_side {
namespace {

struct squarer {
  demo::Number square(const demo::Number& request) {
    ++calls;
    demo::Number reply;
    reply.set_value(request.value() * request.value());
    return reply;
  }

  std::size_t calls = 0;
};

}  // namespace

void serve_squares(const drive_port& drive) {
  const heddle::loop io{"module"};
  const heddle::owned<squarer> module{io};
  heddle::rpc_methods methods;
  methods.bind<&demo::Calculator::Stub::Square>(module, &squarer::square);
  const heddle::rpc_server server{std::move(methods), {.pollers = 1}};
  drive(server.port());
}

}  // namespace bench::heddle_side
