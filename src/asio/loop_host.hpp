#pragma once

#include <heddle/asio/host.hpp>

#include "driver/guest.hpp"
#include "exec/loop_core.hpp"

namespace heddle::detail {

/// A host as its executor keeps it. A pool needs no more than this.
class kept_host : public asio_host, public executor_core::annex {
 public:
  explicit kept_host(executor_core& core) noexcept : asio_host{core} {}

  /// Called once, when the executor has taken it. Any thread.
  virtual void move_in() {}
  virtual void require_flavour(const asio_flavour& /*wanted*/) const {}
};

/// Serves a loop's `io_context`. With no native I/O in flight the loop sleeps in Asio's reactor, just as
/// `io_context::run` would. Otherwise it sleeps in its driver, which watches the reactor's descriptor.
class loop_host final : public kept_host, guest, request {
 public:
  loop_host(loop_core& loop, const asio_flavour& flavour);

 private:
  void move_in() override;
  void require_flavour(const asio_flavour& wanted) const override;
  void enter() noexcept;
  void clear_up();

  void attend(std::int64_t now) noexcept override;
  void poll() noexcept override;
  [[nodiscard]] bool can_wait_until(clock::time_point deadline) const noexcept override;
  void wait(clock::time_point deadline) noexcept override;
  void wake() noexcept override { engine_->interrupt(); }
  [[nodiscard]] bool be_watched_by(driver& io) noexcept override;
  void close() noexcept override;
  void leave() noexcept override;

  /// The reactor's descriptor has become readable.
  void finished() noexcept override;

  const asio_flavour flavour_;
  std::int64_t next_poll_ = 0;  ///< Zero after a look whose time is not known yet.
  bool is_watched_ = false;
};

}  // namespace heddle::detail
