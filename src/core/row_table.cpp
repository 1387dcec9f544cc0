#include "core/row_table.hpp"

namespace heddle::detail {

row_table::row_table(use purpose) : purpose_{purpose}, overflow_{&add("(overflow)")} {
  recent_ = overflow_;
  cache_.fill(overflow_);
}

row& row_table::find_uncached(label name) noexcept {
  // The next slot is a second chance, so that two busy labels with one hash do not evict each other.
  const std::size_t slot = slot_of(name);
  if (cache_[slot + 1]->name.key() == name.key()) return *cache_[slot + 1];
  try {
    const auto known = rows_.find(name.key());
    row& found = known != rows_.end() ? *known->second : add(name);
    if (cache_[slot] != overflow_) cache_[slot + 1] = cache_[slot];
    cache_[slot] = &found;
    return found;
  } catch (const std::bad_alloc&) {
    return *overflow_;
  }
}

row& row_table::add(label name) {
  auto made = std::make_unique<row>();
  made->name = name;
  made->older = newest_.load(std::memory_order_relaxed);
  if (purpose_ == use::running) made->timings = std::make_unique<row_timings>();
  row& added = *rows_.emplace(name.key(), std::move(made)).first->second;
  newest_.store(&added, std::memory_order_release);
  return added;
}

}  // namespace heddle::detail
