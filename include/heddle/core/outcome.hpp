#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <heddle/core/compiler.hpp>
#include <heddle/core/errors.hpp>

namespace heddle::detail {

struct promise_base;

struct destroy_in_place {
  void operator()(auto* object) const noexcept { std::destroy_at(object); }
};
/// Owns an object, but not its memory.
template <class T>
using destroying_pointer = std::unique_ptr<T, destroy_in_place>;

enum class ending : std::uint8_t { none, value, error, cancelled };

/// Where a task puts its result. It lies outside the task's frame, so the frame, and with it the task's parameters,
/// are destroyed the moment the task ends.
struct outcome_base : pinned {
  [[nodiscard]] bool has_value() const noexcept { return state == ending::value; }

  /// Tells cancellation from failure. A `cancelled` that escaped a task that was not becomes `task_cancelled`.
  /// This rethrows, so it is left to those who need to know.
  ending settle(bool was_cancelled) noexcept;
  /// Throws the error or the cancellation.
  [[noreturn]] void raise();
  /// The same in more code, and sooner: the frame of `raise` has a clean-up, which costs a second unwinding.
  [[noreturn, gnu::always_inline]] void raise_here() {
    if (error) std::rethrow_exception(std::exchange(error, nullptr));
    throw_cancelled();
  }

  promise_base* caller = nullptr;  ///< The frame to resume then; null at the bottom of a fiber.
  std::exception_ptr error;
  ending state = ending::none;
  // What would be padding. See `root::began`.
  std::uint8_t spare_byte = 0;
  std::uint16_t spare_pair = 0;
};

template <class T>
class outcome : public outcome_base {
 public:
  outcome() noexcept {}  // NOLINT(modernize-use-equals-default): the union forbids it.
  ~outcome() {
    if (has_value()) slot_.~slot();
  }

  template <class... Args>
  void set(Args&&... args) {
    ::new (static_cast<void*>(&slot_)) slot{T(std::forward<Args>(args)...)};
    state = ending::value;
  }

  template <class Make>
  void set_from(Make&& make) {
    ::new (static_cast<void*>(&slot_)) slot{std::forward<Make>(make)()};
    state = ending::value;
  }

  void fail() noexcept {
    reset();
    error = std::current_exception();
    state = ending::error;
  }

  void reset() noexcept {
    if (has_value()) slot_.~slot();
    state = ending::none;
  }

  /// Throws unless there is one.
  T& value() {
    if (!has_value()) [[unlikely]] {
      raise();
    }
    if (error) __builtin_unreachable();  // Spares the destructor its look.
    return slot_.value;
  }
  T take() { return std::forward<T>(value()); }

 private:
  struct slot {  // Lets T be a reference.
    T value;
  };
  union {
    slot slot_;
  };
};

template <>
class outcome<void> : public outcome_base {
 public:
  void set() noexcept { state = ending::value; }

  template <class Make>
  void set_from(Make&& make) {
    std::forward<Make>(make)();
    set();
  }

  void fail() noexcept {
    error = std::current_exception();
    state = ending::error;
  }

  void reset() noexcept { state = ending::none; }

  void take() {
    if (!has_value()) [[unlikely]] {
      raise();
    }
  }
};

}  // namespace heddle::detail
