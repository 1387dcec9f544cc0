#pragma once

#include <pthread.h>

#include <cstddef>

namespace heddle::testing {

/// Makes thread creation fail while it lives, by asking for a stack larger than the address space.
class thread_starvation {
 public:
  thread_starvation() {
    ::pthread_getattr_default_np(&usual_);
    pthread_attr_t impossible;
    ::pthread_attr_init(&impossible);
    ::pthread_attr_setstacksize(&impossible, std::size_t{1} << 60U);
    ::pthread_setattr_default_np(&impossible);
    ::pthread_attr_destroy(&impossible);
  }
  thread_starvation(const thread_starvation&) = delete;
  ~thread_starvation() {
    ::pthread_setattr_default_np(&usual_);
    ::pthread_attr_destroy(&usual_);
  }

 private:
  pthread_attr_t usual_{};
};

}  // namespace heddle::testing
