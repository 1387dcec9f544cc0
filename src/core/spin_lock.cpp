#include <heddle/core/spin_lock.hpp>

#include "core/platform.hpp"

namespace heddle {

void stand_back() noexcept {
  constexpr int pauses = 64;
  for (int i = 0; i < pauses; ++i) detail::relax();
}

void spin_lock::lock_contended() noexcept {
  detail::backoff pause;
  do {
    pause.wait();
  } while (locked_.load(detail::relaxed) || locked_.exchange(true, detail::acquire));
}

}  // namespace heddle
