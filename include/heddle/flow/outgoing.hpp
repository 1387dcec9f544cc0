#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <heddle/core/errors.hpp>

namespace heddle {

enum class send_status : std::uint8_t { sent, full, closed };

namespace detail {

[[gnu::always_inline]] inline send_status send_at_once(auto&& send) {
  if (!send.start(false)) return send_status::full;
  return send.result() ? send_status::sent : send_status::closed;
}

/// Values change hands under a spin lock, where nothing may throw. One whose move might is copied into a box first.
template <class T>
struct box_of {
  static_assert(
      std::copy_constructible<T>,
      "heddle: a message that cannot be copied needs a noexcept move constructor; or send a unique_ptr to it");
  explicit box_of(const T& source) : value{std::make_unique<T>(source)} {}
  std::unique_ptr<T> value;
};

/// How a `T` is kept on its way.
template <class T>
using parcel = std::conditional_t<std::is_nothrow_move_constructible_v<T>, T, box_of<T>>;

template <class T>
T& unwrap(parcel<T>& kept) noexcept {
  if constexpr (std::is_same_v<parcel<T>, T>) {
    return kept;
  } else {
    return *kept.value;
  }
}

/// What a send holds, given a `Value&&`. Nothing is taken from the caller unless it is sent, however the operation is
/// moved about: an rvalue `T` is borrowed, and so is any other rvalue that cannot be copied. Of the rest it owns a
/// copy.
template <class T, class Value>
class outgoing {
  static constexpr bool is_emptied_by_moving = !std::is_reference_v<Value> && !std::is_trivially_copyable_v<Value>;
  static constexpr bool can_be_copied =
      std::is_copy_constructible_v<Value> && std::is_convertible_v<const std::remove_reference_t<Value>&, T>;
  static constexpr bool borrows =
      is_emptied_by_moving && std::is_same_v<parcel<T>, T> && (std::is_same_v<Value, T> || !can_be_copied);
  static_assert(!is_emptied_by_moving || can_be_copied || std::is_same_v<Value, T> ||
                    (borrows && std::is_nothrow_constructible_v<T, Value>),
                "heddle: a send that fails would lose this value, since converting it may throw; "
                "make a message of the channel's type from it first, and send that");

  using held = std::conditional_t<borrows, Value&, parcel<T>>;

 public:
  explicit outgoing(Value&& value) : held_(hold(std::forward<Value>(value))) {}

  /// What to make the parcel from, by moving.
  auto& get() noexcept { return held_; }
  static void move_to(void* place, void* got) noexcept {
    ::new (place) parcel<T>(std::move(*static_cast<std::remove_reference_t<held>*>(got)));
  }

  /// Gives `is_sent` back.
  bool note_outcome(bool is_sent) noexcept {
    if constexpr (can_be_spent) is_spent_ = is_sent;
    return is_sent;
  }
  [[nodiscard]] bool is_spent() const noexcept {
    if constexpr (can_be_spent) return is_spent_;
    return false;
  }
  void require_unspent() const {
    if (is_spent()) throw_misuse("this send has already sent its value; call send again for each message");
  }

 private:
  static constexpr bool can_be_spent = !std::is_trivially_copyable_v<parcel<T>>;
  struct never_spent {};

  static held hold(Value&& value) {
    if constexpr (borrows) {
      return static_cast<Value&>(value);  // NOLINT(readability-redundant-casting): C++23 would move it.
    } else if constexpr (is_emptied_by_moving && can_be_copied) {
      return static_cast<parcel<T>>(std::as_const(value));
    } else {
      return static_cast<parcel<T>>(std::forward<Value>(value));
    }
  }

  held held_;
  [[no_unique_address]] std::conditional_t<can_be_spent, bool, never_spent> is_spent_{};
};

}  // namespace detail
}  // namespace heddle
