// What code inside a simulation can ask of it.

#include <stdexcept>

#include <fmt/format.h>

#include <heddle/sim.hpp>

#include "sim/world.hpp"

namespace heddle::sim {
namespace {

heddle::detail::world& world_for(const char* call) {
  if (!is_active()) throw std::logic_error{fmt::format("heddle: sim::{} works only inside sim::run", call)};
  return static_cast<heddle::detail::world&>(*heddle::detail::this_simulation);
}

}  // namespace

bool is_active() noexcept { return heddle::detail::is_simulated(); }

void work(time_span length) noexcept {
  if (is_active()) heddle::detail::this_simulation->sleep_on(nullptr, length.after(clock::now()));
}

std::uint64_t seed() { return world_for("seed").seed; }

std::uint64_t random(std::uint64_t bound) {
  if (bound == 0) throw std::invalid_argument{"heddle: sim::random needs a bound above zero"};
  return world_for("random").threads.below(bound);
}

void thread::start(std::function<void()> fn) {
  ended_ = world_for("thread").start_user_thread("sim::thread", std::move(fn));
}

void thread::join() noexcept {
  heddle::detail::offer_switch();
  // Outside its simulation it has ended, or never will.
  if (const auto ended = std::move(ended_); ended && is_active())
    static_cast<heddle::detail::thread_gate*>(ended.get())->wait();
}

void set_host(const executor& where, std::string_view host) {
  auto& sockets = world_for("set_host").descriptors;
  sockets.set_host(where, heddle::detail::parse_simulated_place(host));
}

partition::partition(std::string_view one, std::string_view other)
    : simulation_{world_for("partition").id}, id_{world_for("partition").wires.cut({one, other})} {}

void partition::heal() noexcept {
  if (is_active() && std::exchange(simulation_, 0) == heddle::detail::simulation_id())
    world_for("heal").wires.heal(id_);
}

std::size_t reset_connections(std::string_view one, std::string_view other) {
  auto& sockets = world_for("reset_connections").descriptors;
  return sockets.reset_connections({one, other});
}

}  // namespace heddle::sim
