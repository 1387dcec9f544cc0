#pragma once

#include <cstddef>
#include <utility>

#include <heddle/core/wait_queue.hpp>

namespace heddle {

/// A stock of units that tasks take some of and give back. Waiters are served strictly in order of arrival, so a large
/// request is never overtaken by small ones. It must outlive its permits and waiters. Any thread.
class semaphore : detail::pinned {
 public:
  /// Units that go back when this is destroyed or released.
  class [[nodiscard("the units go back when this is destroyed")]] permit {
   public:
    permit() noexcept = default;
    permit(permit&& other) noexcept : source_{other.source_}, count_{std::exchange(other.count_, 0)} {}
    permit& operator=(permit other) noexcept {
      std::swap(source_, other.source_);
      std::swap(count_, other.count_);
      return *this;
    }
    ~permit() { release(); }

    void release() noexcept {
      if (count_ != 0) source_->give(std::exchange(count_, 0));
    }
    /// Keeps the units out of the stock for good.
    void forget() noexcept { count_ = 0; }
    /// Moves `count` units to a permit of their own. Throws `std::invalid_argument` if this has fewer.
    permit split(std::size_t count);

    [[nodiscard]] std::size_t count() const noexcept { return count_; }
    explicit operator bool() const noexcept { return count_ != 0; }

   private:
    friend class semaphore;
    permit(semaphore* source, std::size_t count) noexcept : source_{source}, count_{count} {}

    semaphore* source_ = nullptr;
    std::size_t count_ = 0;
  };

  class [[nodiscard("nothing is acquired until this is awaited")]] acquire_operation final : public waiter {
   public:
    acquire_operation(semaphore& source, std::size_t count);

    bool start(bool may_wait = true) noexcept;
    permit result() {
      waiter::result();
      return {&source_, count_};
    }

   private:
    friend class semaphore;
    void withdrawn(wait_queue::access& waiters) noexcept override { source_.admit(waiters); }

    semaphore& source_;
    std::size_t count_;
  };

  /// With a name, its waits are counted in `wait_snapshot`. Here and below, a count that was negative is
  /// `std::invalid_argument`.
  explicit semaphore(std::size_t units, label name = {});

  /// Waits for `count` units, and gives a `permit`. A cancelled wait has taken none.
  acquire_operation acquire(std::size_t count = 1) { return {*this, count}; }
  /// An empty permit instead of waiting.
  permit try_acquire(std::size_t count = 1);

  /// Adds to the stock.
  void release(std::size_t count = 1);
  [[nodiscard]] std::size_t available() noexcept;

 private:
  void give(std::size_t count) noexcept;
  void admit(wait_queue::access& waiters) noexcept;

  std::size_t available_;
  wait_queue waiters_;
};

}  // namespace heddle
