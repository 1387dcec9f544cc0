#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include <grpcpp/completion_queue.h>

#include <heddle/core/compiler.hpp>
#include <heddle/exec/cpus.hpp>

namespace heddle::detail::rpc {

/// The tag of a gRPC operation, and what to do when that ends. The reaction runs on a poller, so it must not block,
/// throw or run users' code.
class completion : pinned {
 public:
  explicit completion(std::function<void(bool)> reaction) noexcept : reaction_{std::move(reaction)} {}

  /// Gives the tag for one operation. `owner` is kept until the reaction has run.
  void* arm(std::shared_ptr<void> owner = {}) noexcept {
    owner_ = std::move(owner);
    // gRPC orders the two threads too, but ThreadSanitizer cannot see into a library that was built without it.
    handover_.store(true, std::memory_order_release);
    return this;
  }
  /// For a tag that gRPC will never return.
  void disarm() noexcept { owner_.reset(); }

  /// A poller's whole life: runs reactions until the queue has been shut down and drained.
  static void poll(grpc::CompletionQueue& queue) noexcept {
    void* tag = nullptr;
    for (bool succeeded = false; queue.Next(&tag, &succeeded);) {
      completion& ended = *static_cast<completion*>(tag);
      static_cast<void>(ended.handover_.load(std::memory_order_acquire));
      const std::shared_ptr<void> owner = std::move(ended.owner_);
      ended.reaction_(succeeded);
    }
  }

 private:
  std::function<void(bool)> reaction_;
  std::shared_ptr<void> owner_;
  std::atomic<bool> handover_{false};
};

inline std::size_t usual_poller_count() { return std::max<std::size_t>(1, available_cpus() / 4); }

}  // namespace heddle::detail::rpc
