#include <heddle/core/biased_lock.hpp>

#include <bit>

#include "core/platform.hpp"

namespace heddle::detail {

HEDDLE_FAST_THREAD_LOCAL lock_user* this_lock_user = nullptr;

void biased_lock::lock_and_count(lock_user* self, contention manner) noexcept {
  if (!lock_.try_lock()) [[unlikely]] {
    if (manner == contention::take_turns) stand_back();
    lock_.lock();
  }
  if (favourite_.load(relaxed) != nobody) [[unlikely]] {
    dismiss_favourite_unless(self);
  }
  if (!was_last_used_by(self)) {
    last_user_.store(self, relaxed);
    streak_ = 0;
  }
  if (++streak_ != streak_needed_) return;
  streak_ = 0;
  streak_needed_ = streak_for_favour;
  if (self != nullptr && may_begin_light_fences()) favourite_.store(std::bit_cast<std::uintptr_t>(self), seq_cst);
}

void biased_lock::dismiss_favourite_unless(const lock_user* self) noexcept {
  if (favours(self)) return;
  const auto* const dismissed = std::bit_cast<const lock_user*>(favourite_.load(relaxed));
  favourite_.store(nobody, release);
  streak_ = 0;
  heavy_fence();
  for (backoff pause; dismissed->inside.load(acquire) == this;) pause.wait();
}

}  // namespace heddle::detail
