#pragma once

#include <utility>

#include "random/step.hpp"

namespace heddle::random_programs {

/// Awaits `attempt()`, which gives a `T`. The first few attempts are cancelled at about the moment that they may
/// succeed, and the caller's accounts show if one of them both happened and was cancelled.
template <class T, class Attempt>
task<T> impatiently(dice luck, Attempt attempt) {
  for (std::size_t left = luck.between(1, 3); left != 0; --left) {
    if (luck.one_in(2)) {
      auto [made, has_yielded] = co_await when_any(task<T>{attempt()}, yield());
      if (made) co_return std::move(*made);
    } else {
      try {
        co_return co_await with_timeout(luck.moment(), task<T>{attempt()});
      } catch (const timed_out&) {
      }
    }
  }
  co_return co_await attempt();
}

}  // namespace heddle::random_programs
