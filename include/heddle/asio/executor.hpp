#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <heddle/asio/engine.hpp>

namespace heddle::inline HEDDLE_ASIO_FLAVOUR {

/// What `asio_executor` gives: an Asio executor, which converts to `any_io_executor`. It keeps the services of the I/O
/// objects that hold it alive, so those may outlive the loop or pool. Any thread may call any member.
class asio_executor_type {
  using blocking = detail::net::execution::blocking_t;

 public:
  asio_executor_type(detail::asio_host& host, label name) noexcept
      : asio_executor_type{std::bit_cast<std::uintptr_t>(&host), name} {}
  asio_executor_type(const asio_executor_type& other) noexcept : asio_executor_type{other.target_, other.name_} {}
  asio_executor_type& operator=(asio_executor_type other) noexcept {
    std::swap(target_, other.target_);
    name_ = other.name_;
    return *this;
  }
  ~asio_executor_type() { host().drop(); }

  /// Runs `fn` inline if that is allowed and the caller is on the executor, and otherwise queues it. An exception goes
  /// to `on_error`. Once the executor is stopping and has no task left, `fn` is destroyed instead.
  template <class Fn>
  void execute(Fn&& fn) const {
    using stored = std::decay_t<Fn>;
    stored local(std::forward<Fn>(fn));
    if ((target_ & never_inline) == 0 && host().is_current()) {
      const auto call = [](void* target) { static_cast<void>(std::move(*static_cast<stored*>(target))()); };
      detail::asio_host::run_as(name_, call, std::addressof(local));
    } else if (host().prepare_post()) {
      detail::submit_callable(
          host().core(),
          [local = std::move(local), is_owed = host().is_pool_running()]() mutable {
            const detail::asio_host::handler_scope scope{is_owed};
            static_cast<void>(std::move(local)());
          },
          name_.value_or(detail::asio_host::default_name), priority::normal, detail::admission::unless_ended);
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
  [[nodiscard]] asio_executor_type require(blocking::never_t /*property*/) const noexcept {
    return {target_ | never_inline, name_};
  }
  [[nodiscard]] asio_executor_type require(blocking::possibly_t /*property*/) const noexcept {
    return {target_ & ~never_inline, name_};
  }

  friend bool operator==(const asio_executor_type& left, const asio_executor_type& right) noexcept {
    return left.target_ == right.target_ && left.name_.key() == right.name_.key();
  }

 private:
  /// Kept in the host's address, since `any_io_executor` allocates for anything over two words in older Asios.
  static constexpr std::uintptr_t never_inline = 1;

  asio_executor_type(std::uintptr_t target, label name) noexcept : target_{target}, name_{name} { host().retain(); }

  [[nodiscard]] detail::asio_host& host() const noexcept {
    return *std::bit_cast<detail::asio_host*>(target_ & ~never_inline);
  }

  std::uintptr_t target_;
  label name_;
};

/// An Asio executor whose handlers run on a loop, pool or blocking pool, counted under `name` if there is one.
/// Throws `std::logic_error` in a simulation, and if the loop already serves another flavour or version of Asio.
[[nodiscard]] inline asio_executor_type asio_executor(const executor& where, label name = {}) {
  return {detail::asio_host::of(where.core(), detail::this_asio), name};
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
