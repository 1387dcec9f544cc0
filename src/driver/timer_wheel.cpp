#include "driver/timer_wheel.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "core/platform.hpp"

namespace heddle::detail {
namespace {

/// Entries of one step are nearly always in order already, since timers of one length are armed in order.
void sort_by_deadline(intrusive_list<timer_entry>& entries) noexcept {
  auto latest = clock::time_point::min();
  bool is_sorted = true;
  entries.for_each([&](const timer_entry& entry) {
    is_sorted = is_sorted && entry.deadline() >= latest;
    latest = entry.deadline();
  });
  if (is_sorted) return;

  const auto sorted = insist([&] {
    std::multimap<clock::time_point, timer_entry*> all;
    entries.for_each([&](timer_entry& entry) { all.emplace(entry.deadline(), &entry); });
    return all;
  });
  for (const auto& [deadline, entry] : sorted) {
    entry->unlink();
    entries.push_back(*entry);
  }
}

}  // namespace

timer_wheel::timer_wheel(clock::time_point start) noexcept
    : position_{static_cast<std::uint64_t>(ticks_of(start)) >> step_bits} {}

std::uint64_t timer_wheel::step_of(const timer_entry& entry) noexcept {
  const auto ticks = static_cast<std::uint64_t>(std::max<std::int64_t>(ticks_of(entry.deadline()), 0));
  return (ticks + (1U << step_bits) - 1) >> step_bits;
}

clock::time_point timer_wheel::time_of(std::uint64_t step) noexcept {
  const auto last = static_cast<std::uint64_t>(ticks_of(clock::time_point::max()));
  return time_at(static_cast<std::int64_t>(std::min(step << step_bits, last)));
}

clock::time_point timer_wheel::insert(timer_entry& entry) noexcept {
  const std::uint64_t step = std::max(step_of(entry), position_);
  const unsigned level = (static_cast<unsigned>(std::bit_width((step ^ position_) | 1U)) - 1) / digit_bits;
  const std::uint64_t digit = (step >> (level * digit_bits)) & digit_mask;
  slots_[level][digit].push_back(entry);
  occupied_[level] |= std::uint64_t{1} << digit;
  return time_of(step);
}

timer_wheel::slot timer_wheel::earliest() noexcept {
  for (unsigned level = 0; level < level_count; ++level) {
    for (std::uint64_t& bits = occupied_[level]; bits != 0; bits &= bits - 1) {
      const auto digit = static_cast<std::uint64_t>(std::countr_zero(bits));
      if (slots_[level][digit].empty()) continue;
      const unsigned shift = level * digit_bits;
      return {&slots_[level][digit], (((position_ >> shift) & ~digit_mask) | digit) << shift};
    }
  }
  return {nullptr, 0};
}

void timer_wheel::advance(clock::time_point now) noexcept {
  const std::uint64_t target = static_cast<std::uint64_t>(ticks_of(now)) >> step_bits;
  for (slot next = earliest(); next.entries != nullptr && next.first_step <= target; next = earliest()) {
    position_ = next.first_step;
    intrusive_list<timer_entry> due;
    while (timer_entry* entry = next.entries->pop_front()) {
      if (step_of(*entry) <= position_) {
        due.push_back(*entry);
      } else {
        insert(*entry);
      }
    }
    sort_by_deadline(due);
    while (timer_entry* entry = due.pop_front()) entry->expire();
  }
  position_ = std::max(position_, target);
}

clock::time_point timer_wheel::next_due() noexcept {
  const slot next = earliest();
  return next.entries != nullptr ? time_of(next.first_step) : clock::time_point::max();
}

}  // namespace heddle::detail
