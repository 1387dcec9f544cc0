#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>

#include <heddle/sim.hpp>

#include "core/simulation.hpp"
#include "sim/network.hpp"
#include "sim/scheduler.hpp"
#include "sim/simulated_driver.hpp"
#include "sim/simulated_sockets.hpp"

namespace heddle::detail {

/// All that one run of a simulation has.
class world final : public simulation {
 public:
  world(std::uint64_t from_seed, const sim::options& chosen, std::atomic<std::uint64_t>& progress)
      : seed{from_seed},
        options{chosen},
        threads{from_seed, chosen.jitter.get(), progress},
        wires{threads, chosen.network} {
    cpus = chosen.cpus;
    switches_after_posts = chosen.switch_after_posts;
  }

  /// Starts a thread for the user's code. The first exception to leave such a thread is kept in `error`.
  std::shared_ptr<thread_gate> start_user_thread(const std::string& name, std::function<void()> fn) {
    return start_thread(name, [this, fn = std::move(fn)] {
      try {
        fn();
      } catch (...) {
        if (!error) error = std::current_exception();
      }
    });
  }

  clock::time_point now() noexcept override { return threads.read_clock(); }
  std::shared_ptr<thread_gate> start_thread(const std::string& name, std::function<void()> body) override {
    return threads.start_thread(name, std::move(body));
  }
  void sleep_on(const void* word, clock::time_point deadline) noexcept override { threads.sleep_on(word, deadline); }
  bool wake_sleepers(const void* word, int most) noexcept override { return threads.wake_sleepers(word, most); }
  void step() noexcept override { threads.step(); }
  void note_wait(const operation* awaited) noexcept override { threads.note_wait(awaited); }
  std::uint64_t random() noexcept override { return threads.random(); }
  socket_calls& sockets() noexcept override { return descriptors; }
  std::unique_ptr<driver> open_driver(backend requested) override {
    if (requested == backend::automatic) requested = threads.chance(0.5) ? backend::epoll : backend::io_uring;
    return std::make_unique<simulated_driver>(threads, descriptors, requested);
  }

  const std::uint64_t seed;
  const sim::options options;
  scheduler threads;
  network wires;
  simulated_sockets descriptors{wires};
  std::exception_ptr error;
};

}  // namespace heddle::detail
