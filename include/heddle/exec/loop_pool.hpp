#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <heddle/exec/loop.hpp>

namespace heddle {

/// A fixed set of loops, named `name-0`, `name-1` and so on. Any thread may call any member.
class loop_pool {
 public:
  /// Throws `std::invalid_argument` if `size` is zero.
  loop_pool(const std::string& name, std::size_t size, const loop_options& options = {});
  ~loop_pool();

  [[nodiscard]] std::size_t size() const noexcept { return loops_.size(); }

  /// Throws `std::out_of_range`.
  [[nodiscard]] loop& operator[](std::size_t index) const;

  /// Each loop in turn.
  [[nodiscard]] loop& next() noexcept { return *loops_[turn_.fetch_add(1, std::memory_order_relaxed) % size()]; }

  /// The same loop for the same hash: number `hash % size()`.
  [[nodiscard]] loop& for_key(std::size_t hash) const noexcept { return *loops_[hash % size()]; }

  template <std::same_as<executor> Executor>
  operator Executor() const {
    static_assert(detail::never<Executor>, "heddle: a loop_pool is several executors; choose with next() or for_key()");
    return for_key(0);
  }

  /// As on one loop, but all stop together.
  void stop();
  std::vector<std::string> stop_for(time_span limit);

 private:
  void request_stop() noexcept;

  std::vector<std::unique_ptr<loop>> loops_;
  std::atomic<std::size_t> turn_{0};
};

}  // namespace heddle
