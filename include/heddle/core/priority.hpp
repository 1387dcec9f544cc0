#pragma once

#include <cstddef>
#include <cstdint>

namespace heddle {

/// Higher work runs first. Lower work is slowed, never stopped.
enum class priority : std::uint8_t { high, normal, low };

namespace detail {
inline constexpr std::uint8_t any_domain = 0xFF;
inline constexpr std::size_t priority_count = 3;
constexpr std::size_t index_of(priority level) noexcept { return static_cast<std::size_t>(level); }
constexpr unsigned bit_of(std::size_t level_index) noexcept { return 1U << level_index; }
constexpr unsigned bit_of(priority level) noexcept { return bit_of(index_of(level)); }
}  // namespace detail

}  // namespace heddle
