#pragma once

#include <atomic>

#include "core/platform.hpp"

namespace heddle::detail {

/// What `make` gave the first thread to finish; `T{}` stands for not yet. Threads that race each call it. A static
/// variable would not do on Heddle's own threads: a `fork` during its initialisation leaves the child waiting for ever.
template <class T, class Make>
T made_once(Make make) {
  static constinit std::atomic<T> kept{};
  T seen = kept.load(std::memory_order_acquire);
  if (seen != T{}) [[likely]] {
    return seen;
  }
  const T made = make();
  return kept.compare_exchange_strong(seen, made, std::memory_order_acq_rel) ? made : seen;
}

/// The process's one `State`, made on first use. It is never destroyed, since threads and static destructors may need
/// it to the end. `fork` holds its `spin_lock lock`; see `hold_across_fork`.
template <class State>
State& process_wide() {
  return *made_once<State*>([] {
    auto* const made = new State;
    hold_across_fork(made->lock);
    return made;
  });
}

}  // namespace heddle::detail
