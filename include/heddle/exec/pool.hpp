#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <heddle/core/executor.hpp>
#include <heddle/exec/pinning.hpp>

namespace heddle {

struct pool_options {
  std::optional<std::size_t> threads{};  ///< Default: `available_cpus()`, or as many as `pin` covers if fewer.
  /// How many handlers and new tasks may wait before `try_post` refuses and `on` waits. Zero means no limit.
  std::size_t max_queued = 0;
  heddle::pin pin{};
};

/// Threads that share computing work by stealing it from one another. Handlers and tasks run in parallel and in no
/// fixed order, and a task may change threads at any await. The destructor stops the pool.
class pool : public executor_owner {
 public:
  static constexpr std::size_t max_threads = 4096;

  /// Throws `std::invalid_argument` for a size outside 1 to `max_threads` or an unknown core or node, and
  /// `std::system_error` if a thread cannot be started or bound.
  explicit pool(std::string name, const pool_options& options = {});

  template <std::integral Count>
  pool(const std::string& name, Count /*threads*/) : pool{name} {
    static_assert(detail::never<Count>, "heddle: a pool's size is an option, as in pool{name, {.threads = 4}}");
  }

  /// Starts threads, or has the surplus end when their current job does and pass on their queues. Throws as the
  /// constructor does, and then keeps the threads that it has. Does nothing once the pool is stopping. Any thread.
  void resize(std::size_t threads);

  /// The size last asked for and granted.
  [[nodiscard]] std::size_t size() const noexcept;
};

}  // namespace heddle
