#pragma once

#include <cstddef>
#include <new>
#include <optional>
#include <type_traits>
#include <vector>

// NUMA nodes, by the operating system's numbers. Any thread may call anything here.
namespace heddle {

/// The nodes whose memory this process may use, in order. A machine without NUMA has node 0.
[[nodiscard]] std::vector<unsigned> numa_nodes();

/// The node that the calling thread is pinned to, or else the one that it is running on at this moment.
[[nodiscard]] unsigned current_numa_node() noexcept;

/// The node that holds the page at `address`, or that an untouched page is bound to. Otherwise empty.
[[nodiscard]] std::optional<unsigned> numa_node_of(const void* address);

namespace detail {

class slab_store;

class node_memory {
 public:
  static constexpr std::size_t max_alignment = 4096;

  explicit node_memory(unsigned node);

  /// `size` is a multiple of `alignment`.
  [[nodiscard]] void* allocate(std::size_t size, std::size_t alignment) const;
  void deallocate(void* block, std::size_t size, std::size_t alignment) const noexcept;
  [[nodiscard]] unsigned node() const noexcept { return node_; }

 private:
  unsigned node_;
  slab_store* slabs_ = nullptr;  ///< Null on a machine with one node.
};

}  // namespace detail

/// A standard allocator whose memory comes from one node, for as long as that has room, whichever thread touches it.
/// A container that is moved or swapped takes its node along.
template <class T>
class node_allocator {
 public:
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  /// For `current_numa_node()`.
  node_allocator() : node_allocator{current_numa_node()} {}
  /// Throws `std::invalid_argument` for an unknown node, and `std::system_error` if memory cannot be bound to it.
  explicit node_allocator(unsigned node) : memory_{node} {}
  template <class Other>
  node_allocator(const node_allocator<Other>& other) noexcept : memory_{other.memory_} {}

  [[nodiscard]] T* allocate(std::size_t count) const {
    static_assert(alignof(T) <= detail::node_memory::max_alignment, "heddle: node_allocator aligns to a page at most");
    if (count > std::size_t(-1) / sizeof(T)) throw std::bad_array_new_length{};
    return static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
  }
  void deallocate(T* block, std::size_t count) const noexcept {
    memory_.deallocate(block, count * sizeof(T), alignof(T));
  }

  [[nodiscard]] unsigned node() const noexcept { return memory_.node(); }

  template <class Other>
  bool operator==(const node_allocator<Other>& other) const noexcept {
    return node() == other.node();
  }

 private:
  template <class Other>
  friend class node_allocator;

  detail::node_memory memory_;
};

}  // namespace heddle
