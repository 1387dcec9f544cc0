#pragma once

// Lock-free code names its atomics through this header, so that a model checker can put its own in their place.
#ifdef HEDDLE_ATOMICS_HEADER
#include HEDDLE_ATOMICS_HEADER
#else

#include <atomic>

namespace heddle::detail {

template <class T>
using atomic = std::atomic<T>;

/// A model checker shrinks thresholds, so that a few steps cross them.
inline constexpr bool is_model_checked = false;

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;
inline constexpr auto seq_cst = std::memory_order_seq_cst;

}  // namespace heddle::detail

#endif
