#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>

#include <calculator.grpc.pb.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/server_builder.h>

#include <heddle/grpc.hpp>

#include "support/support.hpp"

namespace heddle::testing {

using demo::Number;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline constexpr auto square = &demo::Calculator::Stub::Square;
inline constexpr auto count_to = &demo::Calculator::Stub::CountTo;
inline constexpr auto sum = &demo::Calculator::Stub::Sum;
inline constexpr auto running_total = &demo::Calculator::Stub::RunningTotal;

// With these, each method's handlers share one instance of the templates, which keeps the tests quick to compile.
using unary_handler = std::function<task<Number>(Number, grpc::ServerContext&)>;
using count_handler = std::function<task<>(Number, rpc_writer<Number>&)>;
using sum_handler = std::function<task<Number>(rpc_reader<Number>&)>;
using total_handler = std::function<task<>(rpc_reader<Number>&, rpc_writer<Number>&)>;

inline Number number(std::int64_t value, std::size_t padding = 0) {
  Number made;
  made.set_value(value);
  made.mutable_note()->resize(padding);
  return made;
}

inline Number squared(const Number& request) { return number(request.value() * request.value()); }

inline std::shared_ptr<grpc::Channel> channel_to(const std::string& target) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments);
}
inline std::shared_ptr<grpc::Channel> channel_to(int port) { return channel_to("127.0.0.1:" + std::to_string(port)); }

inline grpc::Status status_of(const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const rpc_error& error) {
    return error.status();
  }
}

/// Passes one connection on to a port, until it is cut.
class relay {
 public:
  explicit relay(int target) : carrying_{spawn(io_, carry(target))} {}

  [[nodiscard]] int port() const { return port_; }
  /// Both ends lose the connection without a word from gRPC.
  void cut() { io_.stop(); }
  [[nodiscard]] const executor& io() const { return io_; }

 private:
  static task<> pump(tcp_stream& from, tcp_stream& to) {
    std::array<char, 16384> buffer{};
    while (const std::size_t size = co_await from.read_some(buffer)) {
      co_await to.write_all(std::string_view{buffer.data(), size});
    }
  }

  task<> carry(int target) {
    tcp_stream near = co_await listener_.accept();
    listener_.close();
    tcp_stream far = co_await tcp_stream::connect("127.0.0.1:" + std::to_string(target));
    co_await when_any(as_result(pump(near, far)), as_result(pump(far, near)));
  }

  tcp_listener listener_ = tcp_listener::bind("127.0.0.1:0");
  int port_ = listener_.port();
  loop io_{"relay"};
  join_handle<> carrying_;
};

/// Every test ends by checking that each call was counted as ended exactly once, and that nothing else was reported.
class rpc_test : public ::testing::Test {
 protected:
  void start(const rpc_server_options& options = {}) {
    server.emplace(std::exchange(methods, {}), options);
    client.emplace(channel_to(server->port()));
  }

  void TearDown() override {
    chaos::clear_rpc_failures();
    if (server) {
      server->stop();
      expect_settled(server->stats());
    }
    if (client) expect_settled(client->stats());
    EXPECT_EQ(errors.entries(), expected_errors);
  }

  static void expect_settled(const rpc_stats& stats) {
    for (const rpc_method_stats& each : stats.methods) {
      EXPECT_EQ(each.in_flight, 0) << each.name;
      EXPECT_EQ(std::accumulate(each.ended.begin(), each.ended.end(), std::uint64_t{0}), each.started) << each.name;
    }
  }

  void on_square(unary_handler handler, const rpc_method_options& options = {}) {
    methods.bind<square>(serving, std::move(handler), options);
  }
  /// Squares, but a negative number hangs until it is cancelled, and zero waits for `proceed`.
  void on_square(const rpc_method_options& options = {}) {
    const auto handler = [this](Number request, grpc::ServerContext&) -> task<Number> {
      ++entered;
      if (request.value() < 0) co_await hang(unwound);
      if (request.value() == 0) co_await proceed.wait();
      co_return squared(request);
    };
    on_square(handler, options);
  }

  join_handle<Number> begin_square(std::int64_t value, const rpc_options& options = {}) {
    return spawn(calling, client->call<square>(number(value), options));
  }
  std::int64_t square_of(std::int64_t value, const rpc_options& options = {}) {
    return begin_square(value, options).get().value();
  }
  grpc::Status square_status(std::int64_t value, const rpc_options& options = {}) {
    return status_of([&] { square_of(value, options); });
  }
  template <class T>
  T await(task<T> work) {
    return block_on(calling, std::move(work));
  }
  rpc_method_stats served(std::string_view method = "Square") { return server->stats().method(method); }

  error_log errors;
  std::vector<std::string> expected_errors;
  std::atomic<int> entered{0};
  std::atomic<int> unwound{0};
  event proceed;
  loop serving{"serving"};
  loop calling{"calling"};
  rpc_methods methods;
  std::optional<rpc_server> server;
  std::optional<rpc_client> client;
};

}  // namespace heddle::testing
