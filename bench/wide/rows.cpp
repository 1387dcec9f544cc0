// Rows beyond the targets, to find gaps: each interface at a small and a large size. Heddle should never be behind.
#include <fmt/core.h>

#include <functional>
#include <initializer_list>

#include "tcp/echo.hpp"
#include "wide/sides.hpp"
#include "wide/workloads.hpp"

namespace bench {
namespace {

sampler at_size(sized_sampler* take, std::size_t size) {
  return [=](effort amount) { return take(amount, size); };
}

row echo_row(std::string name, echo_shape shape) {
  return {std::move(name),
          "CPU ns/req",
          total_cpu_of(std::bind_front(heddle_side::echo_for, shape), shape),
          "Asio",
          total_cpu_of(std::bind_front(asio_side::echo_for, shape), shape),
          times_better(1)};
}

}  // namespace

std::vector<row> wide_rows() {
  std::vector<row> rows;
  const auto add = [&](const char* name, std::initializer_list<std::size_t> sizes, const char* unit,
                       sized_sampler* wide_side::* work) {
    for (const std::size_t size : sizes) {
      rows.push_back({fmt::format("wide-{}-{}", name, size), unit, at_size(heddle_side::wide().*work, size), "Asio",
                      at_size(asio_side::wide().*work, size), times_better(1)});
    }
  };
  // The larger job fits the processor's caches less well, so an item may cost somewhat more. Ten times is quadratic.
  const auto add_growth = [&](const char* name, std::size_t size, const char* unit, sized_sampler* work) {
    rows.push_back({fmt::format("wide-growth-{}", name), unit, at_size(work, size), "a tenth", at_size(work, size / 10),
                    share_of_peer(2)});
  };

  using namespace workload;
  add("capture-local", {small_capture, large_capture}, "ns/post", &wide_side::capture_local);    // Bytes.
  add("capture-remote", {small_capture, large_capture}, "ns/post", &wide_side::capture_remote);  // Bytes.
  add("frame", {small_frame, large_frame}, "CPU ns/call", &wide_side::frame);                    // Bytes.
  add("producers", {1, 8, 64}, "ns/post", &wide_side::producers);                                // Threads.
  add("timeout", {100, 10'000}, "CPU ns/fire", &wide_side::timeout);                             // Tasks.
  add("exception", {1, 10}, "CPU ns/throw", &wide_side::exception);                              // Frames crossed.
  add("call", {1, 64}, "CPU ns/call", &wide_side::call);                                         // Callers.
  add("scope", {2, 10'000}, "CPU ns/child", &wide_side::scope);                                  // Children.
  add("generator", {1}, "CPU ns/item", &wide_side::generator);                                   // Tasks.
  add("churn", {1, 64}, "CPU ns/conn", &wide_side::churn);                                       // Open at once.
  add("udp", {64, 8192}, "CPU ns/echo", &wide_side::udp);                                        // Bytes.
  add("file", {4096, 1U << 20U}, "CPU ns/read", &wide_side::file);                               // Bytes.
  for (const std::size_t connections : {1U, 100U, 10'000U}) {
    rows.push_back(echo_row(fmt::format("wide-connections-{}", connections), {.connections = connections}));
  }
  for (const std::size_t size : {64U, 4096U, 65536U, 1U << 20U}) {
    rows.push_back(echo_row(fmt::format("wide-message-{}", size), {.connections = 8, .message_size = size}));
  }

  add_growth("when-all", 100'000, "CPU ns/arm", growth::when_all);
  add_growth("cancel", 100'000, "CPU ns/task", growth::cancel);
  add_growth("channel", 100'000, "CPU ns/task", growth::channel_waiters);
  add_growth("mutex", 100'000, "CPU ns/task", growth::mutex_waiters);
  add_growth("dump", 100'000, "CPU ns/task", growth::dump);
  add_growth("stop", 100'000, "CPU ns/task", growth::stop);
  add_growth("snapshot", 4'000, "CPU ns/name", growth::snapshot);
  add_growth("name-memory", 4'000, "bytes/name", growth::name_memory);
  add_growth("pair-memory", 5'000, "bytes/pair", growth::socket_memory);
  return rows;
}

}  // namespace bench
