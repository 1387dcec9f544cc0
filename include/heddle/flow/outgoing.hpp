#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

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

/// What a send holds, given a `Value&&`. It borrows an rvalue `T`, so that this is moved only if it is sent, however
/// the operation itself is moved about. Of anything else, and of what is only ever copied, it owns a copy.
template <class T, class Value>
class outgoing {
  static constexpr bool borrows =
      std::is_same_v<Value, T> && std::is_same_v<parcel<T>, T> && !std::is_trivially_copyable_v<T>;

 public:
  explicit outgoing(Value&& value) : held_(hold(std::forward<Value>(value))) {}
  parcel<T>& get() noexcept { return held_; }

 private:
  using held = std::conditional_t<borrows, T&, parcel<T>>;

  static held hold(Value&& value) {
    if constexpr (borrows) {
      return static_cast<T&>(value);
    } else {
      return static_cast<parcel<T>>(std::forward<Value>(value));
    }
  }

  held held_;
};

}  // namespace detail
}  // namespace heddle
