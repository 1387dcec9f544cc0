#pragma once

#include <heddle/core/biased_lock.hpp>

namespace heddle::detail {

/// Gives the calling thread a `lock_user` while it lives. Without memory for one, no lock favours the thread.
class lock_user_lease : pinned {
 public:
  lock_user_lease() noexcept;
  ~lock_user_lease();

 private:
  struct seat;
  seat* seat_ = nullptr;
};

}  // namespace heddle::detail
