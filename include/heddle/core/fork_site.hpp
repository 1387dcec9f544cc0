#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include <heddle/core/priority.hpp>
#include <heddle/core/work_deque.hpp>

namespace heddle::detail {

struct arm;
class fork_site;

/// The second function of a `join`. It lies on its caller's stack, which waits until it is taken back or has ended.
struct offered_call {
  static constexpr std::uint32_t running = 0;
  static constexpr std::uint32_t awaited = 1;
  static constexpr std::uint32_t ended = 2;

  void (*run)(offered_call&) noexcept;
  std::atomic<fork_site*> thief{nullptr};
  std::atomic<std::uint32_t> state{running};
};

/// Where a pool's worker offers the later children of a fork to other workers, while it runs the first.
///
/// While no worker rests, an offer is not followed by a fence, so it can miss one that is just falling asleep. Every
/// worker therefore looks once more, a moment into its sleep.
class fork_site : pinned {
 public:
  /// The deque has room.
  template <class Item, class ItemAt>
  [[gnu::always_inline]] void offer(work_deque<Item>& deque, std::size_t count, ItemAt item_at) noexcept {
    deque.push(count, item_at);
    if (is_anyone_resting()) [[unlikely]] {
      deque.publish();
      call_for_help();
    }
  }

  [[nodiscard]] bool is_anyone_resting() const noexcept { return resting_workers_.load() != 0; }
  /// Sees to it that another worker, if one is idle, looks for the work that has been published here.
  virtual void summon_help() noexcept = 0;

  /// Waits for memory if it must.
  static void make_room(work_deque<arm>& deque, std::size_t count) noexcept;

  /// Returns when a call that was stolen has ended. Meanwhile it helps the thief.
  virtual void await_stolen(offered_call& call) noexcept = 0;
  [[nodiscard]] virtual std::size_t worker_count() const noexcept = 0;

  alignas(64) work_deque<offered_call> calls;
  std::array<work_deque<arm>, priority_count> arms;

 protected:
  explicit fork_site(const std::atomic<std::size_t>& resting_workers) : resting_workers_{resting_workers} {}
  ~fork_site() = default;

  virtual void call_for_help() noexcept = 0;

 private:
  const std::atomic<std::size_t>& resting_workers_;
};

}  // namespace heddle::detail
