#pragma once

#include <array>
#include <cstdint>

#include "core/job_queue.hpp"

namespace heddle::detail {

/// What a loop has queued for itself, by priority. Only its own thread touches this.
struct local_queues {
  struct queue {
    job_writer writer;
    job_reader reader{writer};

    [[nodiscard]] bool empty() const noexcept { return reader.position() == writer.position(); }
  };

  job* reserve(priority level, std::size_t payload_size) {
    job* const slot = by_level[index_of(level)].writer.reserve(payload_size);
    occupied |= bit_of(level);
    return slot;
  }

  queue& normal() noexcept { return by_level[index_of(priority::normal)]; }

  /// A bit for each level that has jobs. A byte, since compilers set bits with byte stores, and a wider load of one
  /// stalls.
  std::uint8_t occupied = 0;
  std::array<queue, priority_count> by_level;
};

}  // namespace heddle::detail
