#pragma once

#include <atomic>

namespace heddle::detail {

/// A value that one thread at a time writes and any thread reads. It costs no more than a plain one.
template <class T>
class shared_value {
 public:
  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  [[gnu::always_inline]] void add(T amount = 1) noexcept { set(get() + amount); }

 private:
  std::atomic<T> value_{};
};

/// The same for a pointer whose readers go on to read what it points to.
template <class T>
class published_pointer {
 public:
  [[nodiscard]] T* get() const noexcept { return target_.load(std::memory_order_acquire); }
  void set(T* target) noexcept { target_.store(target, std::memory_order_release); }

 private:
  std::atomic<T*> target_{nullptr};
};

}  // namespace heddle::detail
