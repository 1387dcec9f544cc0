#include "exec/services.hpp"

#include <atomic>
#include <memory>

#include <heddle/exec/blocking_pool.hpp>

#include "core/executor_core.hpp"
#include "core/simulation.hpp"

namespace heddle {
namespace {

/// The process's one `Executor`, made anew in a child of `fork`. It is never destroyed: other executors may need it
/// during static destruction. A simulation has its own.
template <class Executor>
Executor& per_process(const char* name) {
  if (detail::is_simulated()) {
    auto& own = detail::this_simulation->services[name];
    if (!own) own = std::make_shared<Executor>(name);
    return static_cast<Executor&>(*own);
  }
  static constinit std::atomic<Executor*> shared{nullptr};
  Executor* found = shared.load(std::memory_order_acquire);
  if (found != nullptr && !found->core().is_inherited()) return *found;
  auto made = std::make_unique<Executor>(name);
  return shared.compare_exchange_strong(found, made.get(), std::memory_order_acq_rel) ? *made.release() : *found;
}

}  // namespace

loop& detail::service_loop() { return per_process<loop>("heddle-io"); }

detail::timer_service& detail::borrowed_timers::get() {
  if (!are_in_use()) {
    loop& lender = service_loop();
    if (service_.exchange(&lender.core().timers()) == nullptr) lender_.emplace(lender);
  }
  return *service_.load();
}

blocking_pool& default_blocking_pool() { return per_process<blocking_pool>("heddle-blocking"); }

}  // namespace heddle
