#include "grpc/counters.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <heddle/grpc/errors.hpp>

namespace heddle {
namespace detail::rpc {

bool method_counters::begin(std::size_t limit) noexcept {
  const spin_lock::guard guard{lock_};
  ++counts_.started;
  if (limit != 0 && counts_.in_flight >= limit) {
    ++counts_.over_limit;
    ++counts_.ended[grpc::RESOURCE_EXHAUSTED];
    return false;
  }
  ++counts_.in_flight;
  return true;
}

void method_counters::end(grpc::StatusCode code, clock::time_point began) noexcept {
  const clock::duration length = clock::now() - began;
  const bool is_known = static_cast<std::size_t>(code) < counts_.ended.size();  // A peer can send any number.
  const spin_lock::guard guard{lock_};
  --counts_.in_flight;
  ++counts_.ended[is_known ? code : grpc::UNKNOWN];
  latency_.record(length.count());
}

void method_counters::count_retry() noexcept {
  const spin_lock::guard guard{lock_};
  ++counts_.retries;
}

bool method_counters::is_idle() const noexcept {
  const spin_lock::guard guard{lock_};
  return counts_.in_flight == 0;
}

rpc_method_stats method_counters::read() const {
  std::string name{name_};
  const spin_lock::guard guard{lock_};
  return {.name = std::move(name),
          .started = counts_.started,
          .in_flight = counts_.in_flight,
          .ended = counts_.ended,
          .over_limit = counts_.over_limit,
          .retries = counts_.retries,
          .latency = latency_.summary()};
}

}  // namespace detail::rpc

rpc_method_stats rpc_stats::method(std::string_view name) const {
  const auto found = std::ranges::find_if(methods, [&](const rpc_method_stats& each) {
    return each.name == name || each.name.ends_with(fmt::format("/{}", name));
  });
  return found != methods.end() ? *found : rpc_method_stats{};
}

std::string to_table(const rpc_stats& stats) {
  std::size_t width = 6;
  for (const rpc_method_stats& each : stats.methods) width = std::max(width, each.name.size());
  const auto line = [&](const auto&... cells) {
    return fmt::format("{1:<{0}} {2:>9} {3:>9} {4:>8} {5:>9} {6:>9} {7:>9} {8}\n", width, cells...);
  };
  const auto in_milliseconds = [](clock::duration length) {
    return fmt::format("{:.3f}", std::chrono::duration<double, std::milli>{length}.count());
  };

  std::string table = line("method", "started", "in flight", "retries", "p50 ms", "p99 ms", "max ms", " ended");
  for (const rpc_method_stats& each : stats.methods) {
    std::string endings;
    for (std::size_t code = 0; code < each.ended.size(); ++code) {
      if (each.ended[code] == 0) continue;
      endings += fmt::format(" {}={}", rpc_code_name(static_cast<grpc::StatusCode>(code)), each.ended[code]);
    }
    table += line(each.name, each.started, each.in_flight, each.retries, in_milliseconds(each.latency.p50),
                  in_milliseconds(each.latency.p99), in_milliseconds(each.latency.max), endings);
  }
  return table;
}

}  // namespace heddle
