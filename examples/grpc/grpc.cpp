#include <cstdint>
#include <iostream>

// snippet: includes
#include <calculator.grpc.pb.h>
#include <grpcpp/create_channel.h>

#include <heddle/grpc.hpp>
#include <heddle/heddle.hpp>

using namespace std::chrono_literals;
using demo::Number;
using calculator = demo::Calculator::Stub;
// end snippet

namespace {

Number number(std::int64_t value) {
  Number made;
  made.set_value(value);
  return made;
}

// snippet: unary
struct squarer {
  Number square(const Number& request) {
    if (request.value() < -1'000'000 || request.value() > 1'000'000) {
      throw heddle::rpc_rejection{grpc::OUT_OF_RANGE, "the limit is a million"};
    }
    ++served;  // Only the module's loop comes here, so there is no lock.
    return number(request.value() * request.value());
  }

  int served = 0;
};
// end snippet

// snippet: stream-handlers
heddle::task<> count_to(Number last, heddle::rpc_writer<Number>& replies) {
  for (std::int64_t i = 1; i <= last.value(); ++i) {
    if (!co_await replies.write(number(i))) break;
  }
}

heddle::task<Number> sum(heddle::rpc_reader<Number>& requests) {
  std::int64_t total = 0;
  while (const auto next = co_await requests.read()) total += next->value();
  co_return number(total);
}

heddle::task<> running_total(heddle::rpc_reader<Number>& requests, heddle::rpc_writer<Number>& replies) {
  std::int64_t total = 0;
  while (const auto next = co_await requests.read()) co_await replies.write(number(total += next->value()));
}
// end snippet

// snippet: call
heddle::task<> ask(heddle::rpc_client client) {
  const Number answer = co_await client.call<&calculator::Square>(number(12), {.timeout = 1min});
  std::cout << answer.value() << '\n';
  try {
    co_await client.call<&calculator::Square>(number(2'000'000));
  } catch (const heddle::rpc_error& error) {
    if (error.code() != grpc::OUT_OF_RANGE) throw;
    std::cout << error.what() << '\n';
  }
}
// end snippet

heddle::task<> use_streams(heddle::rpc_client client) {
  // snippet: stream-calls
  auto counting = client.open<&calculator::CountTo>(number(3));
  auto summing = client.open<&calculator::Sum>();
  while (const auto next = co_await counting.read()) co_await summing.write(*next);
  std::cout << (co_await summing.finish()).value() << '\n';

  auto totals = client.open<&calculator::RunningTotal>();
  co_await totals.write(number(4));
  co_await totals.close_writes();
  while (const auto total = co_await totals.read()) std::cout << total->value() << '\n';
  // end snippet
}

heddle::task<> ask_patiently(heddle::rpc_client client) {
  // snippet: chaos
  heddle::chaos::set_rpc_failure("Square", {.before = 0.5, .after = 0.5, .count = 2});
  // end snippet
  // snippet: retry
  const heddle::rpc_options patient{.timeout = 1min, .retry = {.attempts = 5, .first_pause = 10ms}};
  const Number answer = co_await client.call<&calculator::Square>(number(5), patient);
  // end snippet
  std::cout << answer.value() << '\n';
}

}  // namespace

int main() {
  // snippet: server
  heddle::loop io{"io"};
  heddle::owned<squarer> squares{io};

  heddle::rpc_methods methods;
  methods.bind<&calculator::Square>(squares, &squarer::square, {.max_in_flight = 100});
  methods.bind<&calculator::CountTo>(io, count_to);
  methods.bind<&calculator::Sum>(io, sum);
  methods.bind<&calculator::RunningTotal>(io, running_total);
  heddle::rpc_server server{std::move(methods), {.address = "127.0.0.1:0"}};
  // end snippet

  // snippet: client
  const std::string address = "127.0.0.1:" + std::to_string(server.port());
  heddle::rpc_client client{grpc::CreateChannel(address, grpc::InsecureChannelCredentials())};
  heddle::block_on(io, ask(client));
  // end snippet
  heddle::block_on(io, use_streams(client));
  heddle::block_on(io, ask_patiently(client));
  std::cout << heddle::to_table(server.stats());
}
