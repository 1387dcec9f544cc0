#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include <heddle/core/compiler.hpp>
#include <heddle/core/label.hpp>

#include "core/histogram.hpp"
#include "core/platform.hpp"
#include "core/shared_value.hpp"

namespace heddle::detail {

struct row_timings {
  histogram queue;
  histogram run;
};

/// One writer's figures for one label.
struct alignas(cache_line) row {
  label name;
  shared_value<std::uint64_t> posted;
  shared_value<std::uint64_t> count;
  std::int32_t runs_to_skip = 0;  ///< How many more may go untimed.
  shared_value<std::uint64_t> tasks_created;
  shared_value<std::uint64_t> tasks_ended;
  shared_value<std::uint64_t> failed;
  std::unique_ptr<row_timings> timings;  ///< Null in a table that only posts.
  row* older = nullptr;

  // The recorder's own, for sampling.
  std::uint64_t accounted = 0;  ///< Runs whose time is in `timings`.
  std::int64_t sampled_run = 0;
  std::int64_t sampled_wait = 0;
  std::int64_t usual_run = 0;
  std::uint32_t runs_to_time = 0;  ///< How many more must all be timed, because one was slow.
  row* next_sampled = nullptr;
  bool is_sampled = false;
};

/// The rows of one writer, by label. Any thread may walk them, without a lock. Rows are never removed: the program's
/// size and `label::max_interned` bound their number.
class row_table : pinned {
 public:
  enum class use : std::uint8_t { posting, running };

  explicit row_table(use purpose);

  [[gnu::always_inline]] row& find(label name) noexcept {
    row* const cached = find_cached(name);
    return cached != nullptr ? *cached : find_uncached(name);
  }

  [[gnu::always_inline]] row* find_cached(label name) noexcept {
    if (recent_->name.key() == name.key()) [[likely]] {
      return recent_;
    }
    row* const cached = cache_[slot_of(name)];
    return cached->name.key() == name.key() ? recent_ = cached : nullptr;
  }

  /// The others follow through `row::older`.
  [[nodiscard]] const row* newest() const noexcept { return newest_.load(std::memory_order_acquire); }

 private:
  static constexpr unsigned cache_bits = 9;

  static std::size_t slot_of(label name) noexcept { return (name.key() * 0x9E3779B97F4A7C15U) >> (64 - cache_bits); }

  row& find_uncached(label name) noexcept;
  row& add(label name);

  row* recent_ = nullptr;
  std::array<row*, (std::size_t{1} << cache_bits) + 1> cache_{};
  std::unordered_map<std::uintptr_t, std::unique_ptr<row>> rows_;
  std::atomic<row*> newest_{nullptr};
  use purpose_;
  row* overflow_;
};

}  // namespace heddle::detail
