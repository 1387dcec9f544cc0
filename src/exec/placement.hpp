#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <heddle/exec/pinning.hpp>

namespace heddle::detail {

/// Where an executor's threads run. Threads are numbered from zero without end. A *domain* is a NUMA node that some
/// of them are pinned to; domains are numbered from zero, and threads that are not pinned all share one.
/// Any thread may call any member.
class placement {
 public:
  /// Throws `std::invalid_argument`, naming `executor` and the unknown core or node.
  placement(const std::string& executor, const pin& wanted);
  ~placement();

  /// At most 255.
  [[nodiscard]] std::size_t domain_count() const noexcept;
  [[nodiscard]] std::size_t domain_of_thread(std::size_t thread) const noexcept;

  /// Smaller for threads that share a nearer cache.
  [[nodiscard]] unsigned distance(std::size_t thread, std::size_t other) const noexcept;

  /// Binds the calling thread, as thread number `thread`. Throws `std::system_error`, naming the core or node.
  void bind(std::size_t thread) const;

  /// Empty if no thread is pinned to that node. Throws `std::invalid_argument` if there is no such node.
  [[nodiscard]] std::optional<std::size_t> domain_of_node(unsigned node) const;
  /// Empty if the page is not in memory, or no thread is pinned to its node.
  [[nodiscard]] std::optional<std::size_t> domain_of_address(const void* address) const noexcept;
};

}  // namespace heddle::detail
