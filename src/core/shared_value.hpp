#pragma once

#include <atomic>

namespace heddle::detail {

/// A value that one thread at a time writes and any thread reads. It costs no more than a plain one.
template <class T>
class shared_value {
 public:
  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void add(T amount = 1) noexcept { set(get() + amount); }

 private:
  std::atomic<T> value_{};
};

}  // namespace heddle::detail
