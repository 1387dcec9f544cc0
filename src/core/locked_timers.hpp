#pragma once

#include <heddle/core/biased_lock.hpp>
#include <heddle/core/timer_entry.hpp>

namespace heddle::detail {

/// Timers whose entries lie in lists under one lock, so that disarming needs to know nothing else of them.
class locked_timers : public timer_service {
 public:
  [[gnu::always_inline]] bool disarm(timer_entry& entry) noexcept final {
    const biased_lock::brief held{lock_};
    if (!entry.is_linked()) [[unlikely]] {
      return false;
    }
    entry.unlink();
    return true;
  }

 protected:
  ~locked_timers() = default;

  biased_lock lock_;
};

}  // namespace heddle::detail
