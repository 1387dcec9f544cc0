#pragma once

#include <atomic>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include <heddle/core/allocator.hpp>
#include <heddle/core/label.hpp>
#include <heddle/core/priority.hpp>
#include <heddle/core/timer_entry.hpp>

namespace heddle {

namespace detail {

/// A callable waiting for its time.
///
/// 1. Each `timer` holds a reference, and so does a queue or a stop that has taken the call off the wheel.
/// 2. The callable goes to whoever disarms the call; or once it was taken off the wheel, to whoever `claim`s it, to run
///    it or to cancel it. They destroy it, and hold a reference meanwhile.
/// 3. The call is freed once its callable is gone and it has no references, so the wheel needs none.
class delayed_call : public timer_entry, public block_allocated_object, pinned {
 public:
  virtual ~delayed_call();

  /// Takes ownership of this. Returns it with a reference for one `timer`, or null if `home` refuses it.
  delayed_call* schedule(executor_core& home, clock::time_point due, label name, priority level);

  bool cancel() noexcept;
  void retain() noexcept { state_.fetch_add(one_reference, std::memory_order_relaxed); }
  void drop() noexcept;

 protected:
  explicit delayed_call(bool needs_destroying) noexcept : needs_destroying_{needs_destroying} {}

 private:
  static constexpr std::uint32_t claimed = 1;
  static constexpr std::uint32_t one_reference = 2;

  virtual void call() = 0;
  virtual void destroy_callable() noexcept = 0;

  bool claim() noexcept { return (state_.fetch_or(claimed, std::memory_order_acq_rel) & claimed) == 0; }
  void run() noexcept;
  void expire() noexcept final;
  [[nodiscard]] bool leaves_with(const executor_core& stopping) noexcept final;
  void discard() noexcept final;

  // With a callable of one word, all this fits a cache line.
  executor_core* home_ = nullptr;
  label name_;
  std::atomic<std::uint32_t> state_{one_reference};
  priority level_ = priority::normal;
  bool was_taken_ = false;     ///< By a queue or a stop. Set under the timers' lock, and only while it is armed.
  bool was_disarmed_ = false;  ///< Read only with the last reference.
  bool needs_destroying_;      ///< The callable does.
};

template <class Fn>
class delayed final : public delayed_call {
 public:
  explicit delayed(auto&& fn)
      : delayed_call{!std::is_trivially_destructible_v<Fn>}, fn_(std::forward<decltype(fn)>(fn)) {}
  ~delayed() override {}  // NOLINT(modernize-use-equals-default): the union forbids it.

 private:
  void call() override { static_cast<void>(fn_()); }
  void destroy_callable() noexcept override { fn_.~Fn(); }

  union {
    Fn fn_;
  };
};

}  // namespace detail

/// A handle to a call made by `post_after`. Dropping it does not cancel the call. It may outlive its executor.
class timer {
 public:
  timer() noexcept = default;
  explicit timer(detail::delayed_call* call) noexcept : call_{call} {}
  timer(const timer& other) noexcept : call_{other.call_} {
    if (call_ != nullptr) call_->retain();
  }
  timer(timer&& other) noexcept : call_{std::exchange(other.call_, nullptr)} {}
  timer& operator=(timer other) noexcept {
    std::swap(call_, other.call_);
    return *this;
  }
  ~timer() {
    if (call_ != nullptr) call_->drop();
  }

  /// False if the executor refused the call because it was stopping.
  explicit operator bool() const noexcept { return call_ != nullptr; }

  /// True if this stopped the call from running; its callable is then destroyed here. Any thread.
  bool cancel() noexcept { return call_ != nullptr && call_->cancel(); }

 private:
  detail::delayed_call* call_ = nullptr;
};

}  // namespace heddle
