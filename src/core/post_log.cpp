#include "core/post_log.hpp"

#include <algorithm>

#include "core/observers.hpp"

namespace heddle::detail {

void post_log::read_clock() noexcept {
  constexpr std::int64_t reuse_span = 3000;  // Nanoseconds.
  constexpr std::int64_t most_reuses = 255;

  tick_ = ticker::now();
  const std::int64_t time = now_ticks();
  const std::int64_t posts = reuses_granted_ - reuses_left_ + 1;
  demand_.note(time, static_cast<std::uint64_t>(posts));

  // Trust grows step by step, so a short burst does not date the lone post after it.
  const std::int64_t fitting = posts * reuse_span / std::max<std::int64_t>(time - stamp_, 1);
  const std::int64_t reuses = ticker::promises_next(tick_) ? std::min({fitting, 2 * posts, most_reuses}) : 0;
  reuses_left_ = reuses_granted_ = static_cast<std::int32_t>(is_burst_ && !is_simulated() ? most_reuses : reuses);
  stamp_ = even(time);
  if (flight::is_on()) [[unlikely]] {
    forget_time();
    flight::note_post(stamp_);
  }
}

}  // namespace heddle::detail
