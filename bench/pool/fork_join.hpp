#pragma once

// The work of the fork-join rows, written once for both sides. A `Forker` is made from a number of threads, and has:
//   run(fn)                       calls fn on those threads, and gives its result
//   static both(fn, fn)           calls the two in parallel, and gives a pair of their results
//   static each(count, fn)        calls fn(index) for each index in parallel

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "harness/measure.hpp"
#include "harness/row.hpp"

namespace bench::fork_join {

/// Warms up on a smaller problem, then times `solve(size)`, which returns how many operations it did.
template <class Solve>
double nanoseconds_per_operation(unsigned warm_up_size, unsigned size, Solve solve) {
  solve(warm_up_size);
  const auto start = wall_clock::now();
  const std::size_t operations = solve(size);
  return nanoseconds_each(wall_clock::now() - start, operations);
}

/// The size that takes `amount` times the work of `usual`, if each step up multiplies the work by `growth`.
inline unsigned scaled_size(effort amount, unsigned usual, double growth) {
  return static_cast<unsigned>(std::lround(usual + (std::log(amount.scale) / std::log(growth))));
}

inline std::uint64_t serial_fib(unsigned n) {
  std::uint64_t current = 0;
  for (std::uint64_t next = 1; n > 0; --n) current = std::exchange(next, current + next);
  return current;
}

/// The cost of each call in a recursive `compute(n)`.
template <class Compute>
double time_fib(effort amount, Compute compute) {
  const unsigned size = scaled_size(amount, 35, 1.618);
  return nanoseconds_per_operation(size - 5, size, [&](unsigned n) {
    expect(compute(n) == serial_fib(n), "the Fibonacci number is right");
    return (2 * serial_fib(n + 1)) - 1;
  });
}

constexpr std::size_t skynet_fan_out = 10;

/// The cost of each node in `compute(leaves)`, which adds up the leaves' numbers.
template <class Compute>
double time_skynet(effort amount, Compute compute) {
  const unsigned depth = scaled_size(amount, 7, skynet_fan_out);
  return nanoseconds_per_operation(depth - 1, depth, [&](unsigned levels) {
    const auto leaves = static_cast<std::uint64_t>(std::llround(std::pow(skynet_fan_out, levels)));
    expect(compute(leaves) == leaves * (leaves - 1) / 2, "every leaf is counted once");
    return ((leaves * skynet_fan_out) - 1) / (skynet_fan_out - 1);
  });
}

template <class Forker>
std::uint64_t fib(unsigned n) {
  if (n < 2) return n;
  const auto [left, right] = Forker::both([n] { return fib<Forker>(n - 1); }, [n] { return fib<Forker>(n - 2); });
  return left + right;
}

template <class Forker>
double fib_row(effort amount, std::size_t threads) {
  Forker pool{threads};
  return time_fib(amount, [&](unsigned n) { return pool.run([n] { return fib<Forker>(n); }); });
}

/// The squares of the next row, as bits: those in free columns, and those attacked along each diagonal.
struct board {
  std::uint32_t free_columns;
  std::uint32_t rising = 0;
  std::uint32_t falling = 0;

  [[nodiscard]] std::uint32_t safe_squares() const { return free_columns & ~(rising | falling); }
  [[nodiscard]] board with_queen(std::uint32_t square) const {
    return {free_columns ^ square, (rising | square) << 1U, (falling | square) >> 1U};
  }
};

/// Counts the solutions that have the next queen on one of `squares`. Every choice is a fork.
template <class Forker>
std::uint64_t queens(board position, std::uint32_t squares) {
  if (squares == 0) return position.free_columns == 0 ? 1 : 0;
  const std::uint32_t square = std::bit_floor(squares);
  const auto take = [=] {
    const board next = position.with_queen(square);
    return queens<Forker>(next, next.safe_squares());
  };
  if (squares == square) return take();
  const auto [taken, passed] = Forker::both(take, [=] { return queens<Forker>(position, squares ^ square); });
  return taken + passed;
}

template <class Forker>
double queens_row(effort amount, std::size_t threads) {
  static constexpr std::array<std::uint64_t, 17> solutions{
      1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2'680, 14'200, 73'712, 365'596, 2'279'184, 14'772'512};
  Forker pool{threads};
  const unsigned size = scaled_size(amount, 13, 5.5);
  return nanoseconds_per_operation(size - 1, size, [&](unsigned n) {
    const board empty{(1U << n) - 1};
    expect(pool.run([&] { return queens<Forker>(empty, empty.safe_squares()); }) == solutions.at(n),
           "every solution is found once");
    return solutions.at(n);
  });
}

/// A lower triangular matrix times a full one, so that each row costs more than the one before. It is compiled once, so
/// that every side runs the same instructions at the same addresses.
class triangular_product {
 public:
  explicit triangular_product(std::size_t size);
  void compute_row(std::size_t row);
  void check() const;

 private:
  std::size_t size_;
  std::vector<float> left_;
  std::vector<float> right_;
  std::vector<float> product_;
};

template <class Forker>
double matmul_row(effort amount, std::size_t threads) {
  const auto size = static_cast<std::size_t>(1536 * std::cbrt(amount.scale));
  triangular_product product{size};
  const auto compute_row = [&](std::size_t row) { product.compute_row(row); };
  Forker pool{threads};
  const double cost = warm_nanoseconds_each(size, [&] { pool.run([&] { Forker::each(size, compute_row); }); });
  product.check();
  return cost;
}

/// Some dozens of nanoseconds of work, which the compiler cannot shorten.
inline std::uint64_t scramble(std::uint64_t value) {
  for (int round = 0; round < 16; ++round) value = ((value ^ (value >> 29U)) * 0xBF58476D1CE4E5B9U) + 1;
  return value;
}

/// Adds up the scrambled numbers of `count` leaves. Each node gives one side between a half and 1/32 of its leaves.
template <class Forker>
std::uint64_t tree(std::uint64_t first, std::uint64_t count) {
  if (count == 1) return scramble(first);
  const std::uint64_t shape = scramble(first ^ count) >> 32U;
  const std::uint64_t few = std::max<std::uint64_t>(1, count >> (1 + (shape % 5)));
  const std::uint64_t split = shape % 2 == 0 ? few : count - few;
  const auto [left, right] = Forker::both([=] { return tree<Forker>(first, split); },
                                          [=] { return tree<Forker>(first + split, count - split); });
  return left + right;
}

template <class Forker>
double tree_row(effort amount, std::size_t threads) {
  const std::size_t leaves = amount.count(3'000'000);
  std::uint64_t sum = 0;
  for (std::uint64_t leaf = 0; leaf < leaves; ++leaf) sum += scramble(leaf);
  Forker pool{threads};
  return warm_nanoseconds_each(
      leaves, [&] { expect(pool.run([&] { return tree<Forker>(0, leaves); }) == sum, "every leaf is counted once"); });
}

}  // namespace bench::fork_join
