#include <heddle/exec/host_settings.hpp>

#include <pthread.h>
#include <sched.h>

#include <csignal>

#include "core/affinity.hpp"
#include "core/platform.hpp"

namespace heddle::detail {
namespace {

class adopted_settings : pinned {
 public:
  adopted_settings() noexcept {
    ::pthread_sigmask(SIG_SETMASK, host_signals(), &own_signals_);
    if (!pin_) return;
    ::sched_getaffinity(0, sizeof own_cpus_, own_cpus_.data());
    ::sched_setaffinity(0, sizeof pin_->host_affinity, pin_->host_affinity.data());
  }

  ~adopted_settings() {
    if (pin_) ::sched_setaffinity(0, sizeof own_cpus_, own_cpus_.data());
    if (host_signals() != nullptr) ::pthread_sigmask(SIG_SETMASK, &own_signals_, nullptr);
  }

 private:
  const std::optional<thread_pin>& pin_ = this_thread_pin();
  sigset_t own_signals_{};
  cpu_mask own_cpus_{};
};

}  // namespace

std::shared_ptr<void> adopt_host_settings() { return std::make_shared<adopted_settings>(); }

}  // namespace heddle::detail
