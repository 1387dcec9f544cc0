#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>

#include <heddle/core/priority.hpp>

namespace heddle::random_programs {

/// Each line of execution draws from dice of its own, so a program does not depend on the order in which it runs.
class dice {
 public:
  explicit dice(std::uint64_t seed) noexcept : engine_{static_cast<std::uint32_t>(scrambled(seed))} {}

  dice split() noexcept { return dice{engine_()}; }

  std::size_t below(std::size_t limit) noexcept { return engine_() % limit; }
  std::size_t between(std::size_t least, std::size_t most) noexcept { return least + below(most - least + 1); }
  bool one_in(std::size_t odds) noexcept { return below(odds) == 0; }
  std::size_t one_of(std::initializer_list<std::size_t> values) noexcept {
    return values.begin()[below(values.size())];
  }

  priority level() noexcept { return one_in(2) ? priority::normal : static_cast<priority>(below(3)); }

  /// About as long as the things that it races with.
  std::chrono::microseconds moment() noexcept { return std::chrono::microseconds{below(one_of({1, 30, 300, 1000}))}; }

 private:
  /// Neighbouring seeds would otherwise give related draws.
  static std::uint64_t scrambled(std::uint64_t seed) noexcept { return (seed * 0x9E3779B97F4A7C15U) >> 32U; }

  std::minstd_rand engine_;
};

}  // namespace heddle::random_programs
