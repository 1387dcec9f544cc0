#include <heddle/exec/loop.hpp>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include <heddle/exec/loop_pool.hpp>

#include "exec/loop_core.hpp"

namespace heddle {
namespace {

/// Each probe arms the next, until the loop stops and discards or refuses it.
void probe_lag(const executor& probed, time_span period) {
  probed.post_after(period, "heddle.lag_probe", [period] { probe_lag(executor::current(), period); });
}

}  // namespace

loop::loop(std::string name, const loop_options& options)
    : executor_owner{new detail::loop_core{std::move(name), options}} {
  if (options.lag_probe.get() > clock::duration::zero()) probe_lag(*this, options.lag_probe);
}

loop_pool::loop_pool(const std::string& name, std::size_t size, const loop_options& options) {
  if (size == 0) throw std::invalid_argument{fmt::format("heddle: loop_pool {:?} needs at least one loop", name)};
  const detail::placement places{name, options.pin};
  loop_options own = options;
  for (std::size_t i = 0; i < size; ++i) {
    own.pin = places.pin_of_thread(i);
    loops_.push_back(std::make_unique<loop>(fmt::format("{}-{}", name, i), own));
  }
}

loop_pool::~loop_pool() { request_stop(); }

loop& loop_pool::operator[](std::size_t index) const {
  if (index < size()) return *loops_[index];
  throw std::out_of_range{fmt::format("heddle: no loop {} in a loop_pool of {}", index, size())};
}

void loop_pool::request_stop() noexcept {
  for (const auto& each : loops_) each->request_stop();
}

void loop_pool::stop() {
  request_stop();
  // Two loops that each waited for the other would never end.
  if (std::ranges::any_of(loops_, &loop::is_current)) return;
  for (const auto& each : loops_) each->stop();
}

std::vector<std::string> loop_pool::stop_for(time_span limit) {
  const clock::time_point deadline = limit.after(clock::now());
  request_stop();
  std::vector<std::string> unfinished;
  for (const auto& each : loops_)
    std::ranges::move(each->stop_for(deadline - clock::now()), std::back_inserter(unfinished));
  return unfinished;
}

}  // namespace heddle
