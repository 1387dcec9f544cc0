#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// How much work a sample does, as a multiple of its row's usual amount.
struct effort {
  double scale = 1;

  [[nodiscard]] std::size_t count(std::size_t usual) const {
    return std::max<std::size_t>(1, static_cast<std::size_t>(static_cast<double>(usual) * scale));
  }
  [[nodiscard]] std::chrono::nanoseconds time(std::chrono::nanoseconds usual) const {
    return std::chrono::duration_cast<std::chrono::nanoseconds>(usual * scale);
  }
};

/// Takes one sample, in a process of its own, and returns a cost: lower is better. Throws if the result is wrong.
using sampler = std::function<double(effort)>;

struct target {
  enum class kind : std::uint8_t {
    times_better,  ///< The peer's cost over Heddle's is at least `bound`.
    share_of_peer  ///< Heddle's cost over the peer's is at most `bound`.
  };
  kind is;
  double bound;
};

constexpr target times_better(double bound) { return {target::kind::times_better, bound}; }
constexpr target share_of_peer(double bound) { return {target::kind::share_of_peer, bound}; }

/// One comparison of Heddle with a peer.
struct row {
  std::string name;
  std::string unit;
  sampler heddle;
  std::string peer_name;
  sampler peer;
  target goal;
  std::size_t repetitions = 5;  ///< Samples of each side; more where they are noisy and cheap.
};

std::vector<row> all_rows();
/// Each name starts with `wide-`. They run only when they are asked for.
std::vector<row> wide_rows();
std::vector<row> floor_rows();
std::vector<row> asio_rows();
std::vector<row> grpc_rows();

}  // namespace bench
