#include "core/lock_user_lease.hpp"

#include <atomic>
#include <new>

namespace heddle::detail {

struct lock_user_lease::seat {
  static inline constinit std::atomic<seat*> newest{nullptr};

  lock_user user;
  std::atomic<bool> is_taken{true};
  seat* older = newest.load();
};

lock_user_lease::lock_user_lease() noexcept : seat_{seat::newest.load()} {
  while (seat_ != nullptr && (seat_->is_taken.load() || seat_->is_taken.exchange(true))) seat_ = seat_->older;
  if (seat_ == nullptr) {
    seat_ = new (std::nothrow) seat;
    if (seat_ == nullptr) return;
    while (!seat::newest.compare_exchange_weak(seat_->older, seat_)) {
    }
  }
  this_lock_user = &seat_->user;
}

lock_user_lease::~lock_user_lease() {
  this_lock_user = nullptr;
  if (seat_ != nullptr) seat_->is_taken.store(false);
}

}  // namespace heddle::detail
