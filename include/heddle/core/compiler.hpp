#pragma once

#include <cstdint>

#if __cplusplus < 202002L
#error "Heddle needs C++20: compile with -std=c++20 or later."
#elif defined(__clang__)
#if __clang_major__ < 17
#error "Heddle needs Clang 17 or later: older ones touch a coroutine's frame after it has suspended."
#endif
#elif defined(__GNUC__) && __GNUC__ < 13
#error "Heddle needs GCC 13 or later: GCC 12 destroys a capturing lambda inside a co_await expression twice."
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

/// A base for types whose address others keep.
struct pinned {
  pinned() = default;
  pinned(const pinned&) = delete;
  pinned& operator=(const pinned&) = delete;
};

}  // namespace heddle::detail
