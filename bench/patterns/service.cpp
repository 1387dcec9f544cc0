#include "patterns/service.hpp"

#include <algorithm>
#include <thread>

namespace bench::patterns {
namespace {

std::size_t rounds_in_a_piece = 0;
// A piece is an affine function, so two values of it give every other without the work.
std::uint64_t piece_of_zero = 0;
std::uint64_t piece_slope = 0;

std::uint64_t scramble(std::uint64_t value, std::size_t rounds) {
  for (std::size_t i = 0; i < rounds; ++i) {
    value = value * 6364136223846793005U + 1442695040888963407U;
    asm volatile("" : "+r"(value));  // Or the compiler would fold rounds together.
  }
  return value;
}

}  // namespace

void calibrate_pieces() {
  // The fastest trial counts: a slow one would make pieces too short, and peaks higher than the threads can reach.
  constexpr std::size_t trial_rounds = 2'000'000;
  auto fastest = std::chrono::nanoseconds::max();
  for (int trial = 0; trial < 40; ++trial) {
    const auto before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    scramble(1, trial_rounds);
    fastest = std::min(fastest, cpu_time(CLOCK_THREAD_CPUTIME_ID) - before);
  }
  rounds_in_a_piece = trial_rounds * piece_time / fastest;
  piece_of_zero = scramble(0, rounds_in_a_piece);
  piece_slope = scramble(1, rounds_in_a_piece) - piece_of_zero;
}

void request::decode() { key = std::stoull(text); }

void request::compute_piece(std::size_t piece) { sum += scramble(key + piece, rounds_in_a_piece); }

void request::compute() {
  for (std::size_t piece = 0; piece < pieces(); ++piece) compute_piece(piece);
}

void request::store() {
  std::this_thread::sleep_for(store_time);
  ++stores;
}

void request::reply() {
  answer = sum;
  ++replies;
  answered_at = wall_clock::now();
}

bool request::is_answered_rightly() const {
  std::uint64_t expected = 0;
  for (std::size_t piece = 0; piece < pieces(); ++piece) {
    expected += piece_of_zero + piece_slope * (std::stoull(text) + piece);
  }
  return answer == expected && replies == 1 && stores == int{needs_store()};
}

}  // namespace bench::patterns
