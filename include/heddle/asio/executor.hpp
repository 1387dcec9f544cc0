#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <heddle/asio/engine.hpp>
#include <heddle/exec/loop.hpp>

namespace heddle::inline HEDDLE_ASIO_FLAVOUR {

/// What `asio_executor` gives: an Asio executor, which converts to `any_io_executor`. It keeps the services of the I/O
/// objects that hold it alive, so those may outlive the loop or pool. Any thread may call any member.
///
/// `Detail` is the name for its handlers, or, if it is a loop's and has none, the `io_context`'s own executor.
template <class Detail>
class basic_asio_executor {
  using blocking = detail::net::execution::blocking_t;

 public:
  basic_asio_executor(detail::asio_host& host, Detail given) noexcept
      : basic_asio_executor{std::bit_cast<std::uintptr_t>(&host), std::move(given)} {}
  template <class Other>
    requires(std::same_as<Detail, label> && !std::same_as<Other, label>)
  basic_asio_executor(const basic_asio_executor<Other>& other) noexcept : basic_asio_executor{other.target_, label{}} {}
  basic_asio_executor(const basic_asio_executor& other) noexcept : basic_asio_executor{other.target_, other.detail_} {}
  basic_asio_executor& operator=(basic_asio_executor other) noexcept {
    std::swap(target_, other.target_);
    detail_ = other.detail_;
    return *this;
  }
  ~basic_asio_executor() { host().drop(); }

  /// Runs `fn` inline if that is allowed and the caller is on the executor, and otherwise queues it. An exception goes
  /// to `on_error`. Once the executor is stopping and has no task left, `fn` is destroyed instead.
  template <class Fn>
  void execute(Fn&& fn) const {
    using stored = std::decay_t<Fn>;
    stored local(std::forward<Fn>(fn));
    if ((target_ & never_inline) == 0 && host().is_current()) {
      const auto call = [](void* target) { static_cast<void>(std::move(*static_cast<stored*>(target))()); };
      detail::asio_host::run_as(name(), call, std::addressof(local));
    } else if (host().prepare_post()) {
      detail::submit_callable(
          host().core(),
          [local = std::move(local), is_owed = host().is_pool_running()]() mutable {
            const detail::asio_host::handler_scope scope{is_owed};
            static_cast<void>(std::move(local)());
          },
          name().value_or(detail::asio_host::default_name), priority::normal, detail::admission::unless_ended);
    }
  }

  [[nodiscard]] bool running_in_this_thread() const noexcept { return host().is_current(); }
  [[nodiscard]] detail::net::io_context& context() const { return detail::context_of(host()); }

  [[nodiscard]] detail::net::io_context& query(detail::net::execution::context_t /*property*/) const {
    return context();
  }
  [[nodiscard]] blocking query(blocking /*property*/) const noexcept {
    return (target_ & never_inline) != 0 ? blocking{blocking::never} : blocking{blocking::possibly};
  }
  [[nodiscard]] basic_asio_executor require(blocking::never_t /*property*/) const noexcept {
    return {target_ | never_inline, detail_};
  }
  [[nodiscard]] basic_asio_executor require(blocking::possibly_t /*property*/) const noexcept {
    return {target_ & ~never_inline, detail_};
  }

  friend bool operator==(const basic_asio_executor& left, const basic_asio_executor& right) noexcept {
    return left.target_ == right.target_ && left.name().key() == right.name().key();
  }

 private:
  template <class>
  friend class basic_asio_executor;

  /// Kept in the host's address, since `any_io_executor` allocates for anything over two words in older Asios.
  static constexpr std::uintptr_t never_inline = 1;

  basic_asio_executor(std::uintptr_t target, Detail given) noexcept : detail_{std::move(given)}, target_{target} {
    host().retain();
  }

  [[nodiscard]] label name() const noexcept {
    if constexpr (std::same_as<Detail, label>) return detail_;
    return {};
  }

  [[nodiscard]] detail::asio_host& host() const noexcept {
    return *std::bit_cast<detail::asio_host*>(target_ & ~never_inline);
  }

  Detail detail_;  // First: see `target_type_ex` below.
  std::uintptr_t target_;
};

using asio_executor_type = basic_asio_executor<label>;

/// An Asio executor whose handlers run on a loop, pool or blocking pool, counted under `name` if there is one.
/// Throws `std::logic_error` in a simulation, and if the loop already serves another flavour or version of Asio.
[[nodiscard]] inline asio_executor_type asio_executor(const executor& where, label name = {}) {
  return {detail::asio_host::of(where.core(), detail::this_asio), name};
}

/// The same for a loop, with no name. Asio runs this one's handlers with no wrapping, as it does its own executor's.
[[nodiscard]] inline basic_asio_executor<detail::net::io_context::executor_type> asio_executor(const loop& where) {
  detail::asio_host& host = detail::asio_host::of(where.core(), detail::this_asio);
  return {host, detail::context_of(host).get_executor()};
}

/// The loop's `io_context`, for code that demands one. The loop runs it, and it lives until the loop and every handle
/// to that are gone. Throws as `asio_executor` does, and `std::invalid_argument` for a pool. Any thread.
[[nodiscard]] inline detail::net::io_context& asio_context(const executor& where) {
  const detail::asio_host& host = detail::asio_host::of(where.core(), detail::this_asio);
  if (!host.is_loop()) {
    throw std::invalid_argument{"heddle: only a loop has an io_context; for \"" + where.name() +
                                "\", use asio_executor"};
  }
  return detail::context_of(host);
}

}  // namespace heddle::inline HEDDLE_ASIO_FLAVOUR

#ifdef HEDDLE_ASIO_HAS_TYPEID
// Asio calls a handler directly only if `any_io_executor::target_type` is the `io_context`'s executor. So a loop's
// passes for that one, which is its first member, and which is what `target` then gives.
template <>
inline const std::type_info& HEDDLE_ASIO_NAMESPACE::execution::detail::any_executor_base::target_type_ex<
    heddle::HEDDLE_ASIO_FLAVOUR::basic_asio_executor<HEDDLE_ASIO_NAMESPACE::io_context::executor_type>>() {
  static_assert(std::is_standard_layout_v<heddle::HEDDLE_ASIO_FLAVOUR::basic_asio_executor<io_context::executor_type>>);
  return typeid(io_context::executor_type);
}
#endif
