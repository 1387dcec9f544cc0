#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <heddle/exec/pinning.hpp>

namespace heddle::detail {

class topology;

/// Where an executor's threads run. Threads are numbered from zero without end, and take the places in turn. A *domain*
/// is a NUMA node that has some of the places; domains are numbered from zero, and threads that are not pinned all
/// share one. Unless they are pinned, only `domain_of_node` loads the topology. Any thread may call any member.
class placement {
 public:
  /// Throws `std::invalid_argument`, naming `executor` and the unknown core or node.
  placement(std::string executor, const pin& wanted);
  ~placement();

  /// At most 255.
  [[nodiscard]] std::size_t domain_count() const noexcept;
  [[nodiscard]] std::size_t domain_of_thread(std::size_t thread) const noexcept;

  /// How many CPUs the places cover. Empty if the threads are not pinned.
  [[nodiscard]] std::optional<std::size_t> cpu_count() const noexcept { return cpu_count_; }

  /// What gives another executor's first thread the place of thread number `thread`.
  [[nodiscard]] pin pin_of_thread(std::size_t thread) const;

  /// Smaller for threads that share a nearer cache, and smaller within a node than between any two.
  [[nodiscard]] unsigned distance(std::size_t thread, std::size_t other) const noexcept;

  /// Binds the calling thread, as thread number `thread`, and has its blocks come from that node. Throws
  /// `std::system_error`, naming the core or node.
  void bind(std::size_t thread) const;

  /// Empty if that node has no place. Throws `std::invalid_argument` if there is no such node.
  [[nodiscard]] std::optional<std::size_t> domain_of_node(unsigned node) const;
  /// Empty if the page belongs to no node yet, if its node has no place, or if there is no choice of domain.
  [[nodiscard]] std::optional<std::size_t> domain_of_address(const void* address) const;

 private:
  struct place;

  void add_place(unsigned id);
  [[nodiscard]] const place& place_of(std::size_t thread) const noexcept;
  [[nodiscard]] std::optional<std::size_t> find_domain(unsigned node) const noexcept;

  std::string executor_;
  pin::unit unit_;
  const topology* machine_ = nullptr;
  std::vector<place> places_;
  std::vector<unsigned> nodes_;  ///< By domain.
  std::optional<std::size_t> cpu_count_;
};

}  // namespace heddle::detail
