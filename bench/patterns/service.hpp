#pragma once

// The service that every arrangement runs. A request is decoded, computed in pieces, perhaps stored, and answered.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

#include "harness/measure.hpp"

namespace bench::patterns {

constexpr std::chrono::microseconds piece_time{20};
constexpr std::size_t heavy_pieces = 100;
constexpr std::chrono::milliseconds store_time{2};

enum class request_kind : std::uint8_t {
  light,   ///< One piece.
  heavy,   ///< `heavy_pieces`, which are independent.
  storing  ///< One piece, then a call that blocks for `store_time`.
};

struct request {
  [[nodiscard]] std::size_t pieces() const { return kind == request_kind::heavy ? heavy_pieces : 1; }
  [[nodiscard]] bool needs_store() const { return kind == request_kind::storing; }

  void decode();
  /// Pieces may be computed on several threads at once.
  void compute_piece(std::size_t piece);
  void compute();
  /// Blocks, as a synchronous database client does.
  void store();
  void reply();

  /// Whether each step was done once, and gave the right result.
  [[nodiscard]] bool is_answered_rightly() const;

  request_kind kind = request_kind::light;
  std::string text;
  wall_clock::duration due{};  ///< From the start of the run.

  std::uint64_t key = 0;
  std::atomic<std::uint64_t> sum = 0;
  int stores = 0;
  int replies = 0;
  std::uint64_t answer = 0;
  wall_clock::time_point answered_at;
};

/// Finds how much arithmetic takes `piece_time` on this processor. Call it once, before any request is computed.
void calibrate_pieces();

}  // namespace bench::patterns
