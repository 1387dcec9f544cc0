#include <heddle/core/solitude.hpp>

#include "core/platform.hpp"

namespace heddle::detail {

void solitude::move_on() noexcept {
  fences_ = 0;
  const std::uint64_t seen = state_.load(relaxed);
  if (phase_of(seen) == disturbed) share(seen);
  if (phase_of(seen) == shared && may_begin_light_fences()) state_.store(seen + alone, seq_cst);
}

void solitude::end() noexcept {
  // A few microseconds, in which an owner that is still forking answers.
  constexpr int looks = is_model_checked ? 1 : 100;
  std::uint64_t seen = state_.load(seq_cst);
  if (phase_of(seen) == shared) return;
  const std::uint64_t asked = seen - phase_of(seen) + disturbed;
  if (seen != asked) state_.compare_exchange_strong(seen, asked, seq_cst, seq_cst);
  for (int look = 0; look < looks; ++look) {
    if (state_.load(seq_cst) != asked) return;
    relax();
  }
  heavy_fence();
  share(asked);
}

void solitude::share(std::uint64_t seen_disturbed) noexcept {
  state_.compare_exchange_strong(seen_disturbed, seen_disturbed - disturbed + cycle, seq_cst, seq_cst);
}

}  // namespace heddle::detail
