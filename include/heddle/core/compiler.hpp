#pragma once

#include <cstdint>

#if __cplusplus < 202002L
#error "Heddle needs C++20: compile with -std=c++20 or later."
#elif defined(__clang__) ? __clang_major__ < 22 : __GNUC__ < 16
#error "Heddle needs GCC 16, Clang 22 or newer: some older ones miscompile coroutines."
#endif

/// Thread-local state on hot paths: no guard, and no call to find it, in a shared library too.
#define HEDDLE_FAST_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) constinit thread_local

namespace heddle::detail {

/// Lets a `static_assert` fire only when its template is used.
template <class...>
inline constexpr bool never = false;

/// Falls as calls nest. The address of a variable would not do: sanitizers move those off the stack.
[[gnu::always_inline]] inline std::uintptr_t stack_position() noexcept {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

/// Tells the compiler which way a condition goes. `[[likely]]` on a chain of conditions leaves GCC guessing at each,
/// and it then takes the end of a quick path for cold, and inlines nothing there.
[[gnu::always_inline]] constexpr bool usually(bool condition) noexcept {
  return __builtin_expect_with_probability(static_cast<long>(condition), 1, 0.999) != 0;
}

/// Starts to take a cache line from whichever core has it. For x86-64 at large, the builtin would only share it.
[[gnu::always_inline]] inline void prefetch_to_write(const void* address) noexcept {
#ifdef __x86_64__
  asm volatile("prefetchw {(%0)|[%0]}" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

/// A base for types whose address others keep.
struct pinned {
  pinned() = default;
  pinned(const pinned&) = delete;
  pinned& operator=(const pinned&) = delete;
};

}  // namespace heddle::detail
