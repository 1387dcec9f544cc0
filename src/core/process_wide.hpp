#pragma once

#include "core/platform.hpp"

namespace heddle::detail {

/// The process's one `State`, made on first use. It is never destroyed, since threads and static destructors may need
/// it to the end. `fork` holds its `spin_lock lock`; see `hold_across_fork`.
template <class State>
State& process_wide() {
  static State* const state = [] {
    auto* const made = new State;
    hold_across_fork(made->lock);
    return made;
  }();
  return *state;
}

}  // namespace heddle::detail
