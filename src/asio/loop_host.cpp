#include "asio/loop_host.hpp"

#include <chrono>
#include <limits>
#include <stdexcept>

#include <fmt/format.h>

namespace heddle::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t busy_poll_interval = ticks_of(100us);

// The reactor waits in whole milliseconds, rounded up. So it is trusted only with far deadlines, and ends early.
constexpr clock::duration shortest_reactor_wait = 20ms;
constexpr clock::duration longest_reactor_wait = 5min;
constexpr clock::duration reactor_wait_margin = 2ms;

std::string describe(const asio_flavour& flavour) {
  const int number = flavour.version;
  return fmt::format("{} {}.{}.{}", flavour.name, number / 100'000, number / 100 % 1000, number % 100);
}

}  // namespace

loop_host::loop_host(loop_core& loop, const asio_flavour& flavour) : kept_host{loop}, flavour_{flavour} {
  engine_ = flavour.make_engine(*this);
  kind = request_kind::await_readable;
  descriptor = engine_->descriptor();
  socket_id = std::numeric_limits<std::uint64_t>::max();
}

void loop_host::require_flavour(const asio_flavour& wanted) const {
  if (wanted.version == flavour_.version && wanted.name == flavour_.name) return;
  throw std::logic_error{fmt::format("heddle: loop {:?} serves {} already; give the code that uses {} another loop",
                                     core_.name(), describe(flavour_), describe(wanted))};
}

void loop_host::move_in() {
  if (core_.is_current() && !engine_->is_inside_another()) {
    enter();
  } else if (!insist([this] { return executor{core_}.post_internal([this] { enter(); }); })) {
    is_closed_.store(true);
    engine_->shut_down();
  }
}

void loop_host::enter() noexcept {
  entered_by_.store(this_runner, std::memory_order_relaxed);
  engine_->enter();
  engine_->collect_shared();
  static_cast<loop_core&>(core_).admit(*this);
}

void loop_host::attend(std::int64_t now) noexcept {
  engine_->collect_own();
  if (next_poll_ != 0 && now < next_poll_) return;
  if (next_poll_ != 0) poll();
  next_poll_ = now + busy_poll_interval;
}

void loop_host::poll() noexcept {
  if (!is_watched_ && !is_closed()) engine_->poll(0);
}

bool loop_host::can_wait_until(clock::time_point deadline) const noexcept {
  return !is_closed() && deadline - time_at(worker::here()->stats().last_reading()) >= shortest_reactor_wait;
}

void loop_host::wait(clock::time_point deadline) noexcept {
  long microseconds = -1;
  if (deadline != clock::time_point::max()) {
    const clock::duration left = deadline - clock::now() - reactor_wait_margin;
    microseconds = std::clamp(left, clock::duration::zero(), longest_reactor_wait) / 1us;
  }
  engine_->poll(microseconds);
  next_poll_ = 0;
}

bool loop_host::be_watched_by(driver& io) noexcept {
  if (is_watched_ || is_closed()) return true;
  is_watched_ = true;
  if (!io.submit(*this)) return true;
  finished();
  return false;
}

void loop_host::finished() noexcept {
  is_watched_ = false;
  poll();
  next_poll_ = 0;
}

void loop_host::close() noexcept {
  if (is_closed()) return;
  engine_->collect_own();
  engine_->collect_shared();
  is_closed_.store(true);
}

void loop_host::leave() noexcept {
  if (is_watched_) this_driver->cancel(*this);
  insist([this] { executor{core_}.post_internal([this] { clear_up(); }); });
}

void loop_host::clear_up() {
  entered_by_.store(nullptr, std::memory_order_relaxed);
  engine_->shut_down();
}

}  // namespace heddle::detail
