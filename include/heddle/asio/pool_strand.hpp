#pragma once

#include <memory>
#include <utility>

#include <heddle/asio/executor.hpp>

namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {

/// A strand that fits inside an `any_io_executor`. A bare one does not, so Asio would allocate for each change of
/// property, and share the block through a fence that ThreadSanitizer takes for a race.
class pool_strand {
  using blocking = net::execution::blocking_t;

 public:
  explicit pool_strand(const asio_executor_type& pool) : strand_{std::make_shared<strand>(pool)} {}

  template <class Fn>
  void execute(Fn&& fn) const {
    if (may_run_inline_) {
      strand_->execute(std::forward<Fn>(fn));
    } else {
      net::require(*strand_, blocking::never).execute(std::forward<Fn>(fn));
    }
  }

  [[nodiscard]] net::io_context& query(net::execution::context_t /*property*/) const {
    return strand_->get_inner_executor().context();
  }
  [[nodiscard]] pool_strand require(blocking::never_t /*property*/) const noexcept { return {strand_, false}; }
  [[nodiscard]] pool_strand require(blocking::possibly_t /*property*/) const noexcept { return {strand_, true}; }

  friend bool operator==(const pool_strand&, const pool_strand&) noexcept = default;

 private:
  using strand = net::strand<asio_executor_type>;

  pool_strand(std::shared_ptr<const strand> shared, bool may_run_inline) noexcept
      : strand_{std::move(shared)}, may_run_inline_{may_run_inline} {}

  std::shared_ptr<const strand> strand_;
  bool may_run_inline_ = true;
};

}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR
