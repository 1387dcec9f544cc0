#include "exec/services.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <string>

#include <heddle/exec/blocking_pool.hpp>

#include "core/executor_core.hpp"
#include "core/simulation.hpp"

namespace heddle {
namespace {

/// The `Executor` in `shared`, made on first use, and anew in a child of `fork`. It is never destroyed: other executors
/// may need it during static destruction. A simulation has its own.
template <class Executor>
Executor& per_process(std::atomic<Executor*>& shared, const std::string& name) {
  if (detail::is_simulated()) {
    auto& own = detail::this_simulation->services[name];
    if (!own) own = std::make_shared<Executor>(name);
    return static_cast<Executor&>(*own);
  }
  Executor* found = shared.load(std::memory_order_acquire);
  if (found != nullptr && !found->core().is_inherited()) return *found;
  auto made = std::make_unique<Executor>(name);
  return shared.compare_exchange_strong(found, made.get(), std::memory_order_acq_rel) ? *made.release() : *found;
}

}  // namespace

loop& detail::service_loop(std::size_t index) {
  static constinit std::array<std::atomic<loop*>, most_service_loops> shared{};
  return per_process(shared.at(index), index == 0 ? "heddle-io" : "heddle-io-" + std::to_string(index));
}

detail::timer_service& detail::borrowed_timers::borrow(std::size_t loops) {
  std::vector<executor> lenders;
  for (std::size_t index = 0; index < loops; ++index) lenders.push_back(service_loop(index));
  const spin_lock::guard guard{borrowing_};
  if (!are_in_use()) {
    lenders_ = std::move(lenders);
    service_.store(loops == 1 ? &lenders_.front().core().timers() : this);
  }
  return *service_.load();
}

/// By address, which needs no room in the entry. A worker's frames lie together, so it mostly meets the same few.
detail::timer_service& detail::borrowed_timers::lender_for(const timer_entry& entry) noexcept {
  constexpr unsigned neighbourhood_bits = 16;
  return lenders_[(reinterpret_cast<std::uintptr_t>(&entry) >> neighbourhood_bits) % lenders_.size()].core().timers();
}

void detail::borrowed_timers::discard_for(const executor_core& stopping) noexcept {
  if (!are_in_use()) return;
  for (const executor& lender : lenders_) lender.core().timers().discard_for(stopping);
}

clock::duration detail::next_future_wait(std::size_t looks) noexcept {
  constexpr clock::duration period = std::chrono::milliseconds{10};
  constexpr std::size_t parts = 100;
  if (!is_simulated()) return period;
  this_simulation->sleep_on(nullptr, clock::now() + period * static_cast<int>(std::min(looks + 1, parts)) / int{parts});
  return clock::duration::zero();
}

blocking_pool& default_blocking_pool() {
  static constinit std::atomic<blocking_pool*> shared{nullptr};
  return per_process(shared, "heddle-blocking");
}

}  // namespace heddle
