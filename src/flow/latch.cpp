#include <heddle/flow/latch.hpp>

#include "flow/counts.hpp"

namespace heddle {

latch::latch(std::size_t count, label name)
    : remaining_{detail::checked_count(count, "a latch's count")}, opened_{name} {
  if (count == 0) opened_.set();
}

void latch::count_down(std::size_t count) {
  if (count == 0) return;
  std::size_t seen = remaining_.load(std::memory_order_relaxed);
  do {
    if (count > seen) detail::throw_misuse("this latch was counted down more often than it was made for");
  } while (!remaining_.compare_exchange_weak(seen, seen - count, std::memory_order_acq_rel));
  if (seen == count) opened_.set();
}

}  // namespace heddle
