#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <typeinfo>
#include <utility>

#include <heddle/core/event.hpp>
#include <heddle/core/on.hpp>

namespace heddle::detail {

/// Makes, holds and destroys one module's object, on the module's executor.
class module_object {
 public:
  virtual ~module_object() = default;
  virtual void* build() = 0;
  /// The object's own `before_destroy`, or an empty task.
  virtual task<> before_destroy() = 0;
};

/// What a module's owner, its references and its calls share.
///
/// 1. A call takes a `pass` on the caller's thread before it is queued. Passes are refused once the module is closed.
/// 2. A *keeper* task on the executor builds the object and waits for the close, or for the executor's stop. It then
///    cancels the calls, waits until every pass is back, and destroys the object.
/// 3. All below "executor only" belongs to the executor's one thread.
class module_state : public std::enable_shared_from_this<module_state>, pinned {
 public:
  /// Throws `std::invalid_argument` unless `where` has exactly one thread. The module's own type may be incomplete, so
  /// its name comes from that of a pointer to it.
  module_state(const executor& where, const std::type_info& pointer_type);

  /// Starts the keeper. Throws `executor_stopped`, or `std::logic_error` the second time.
  void build(std::unique_ptr<module_object> object);
  void close() noexcept;
  /// Fails the calls that wait for an object that will now never be built.
  void close_if_unbuilt() noexcept;

  /// Lets one call in. Empty if the module was closed.
  class pass {
   public:
    /// `owner` may be null if the caller keeps the state alive until the pass is gone.
    pass(module_state& state, std::shared_ptr<module_state> owner) noexcept;
    pass(pass&& other) noexcept : state_{std::exchange(other.state_, nullptr)}, owner_{std::move(other.owner_)} {}
    ~pass();
    explicit operator bool() const noexcept { return state_ != nullptr; }

   private:
    module_state* state_ = nullptr;
    std::shared_ptr<module_state> owner_;
  };

  [[noreturn]] void throw_gone() const;

  [[nodiscard]] const executor& where() const noexcept { return where_; }
  [[nodiscard]] label name() const noexcept { return name_; }

  // Executor only.

  /// The running task's call. Awaiting it gives the object, once that is built and every earlier call has begun, or
  /// throws `module_gone`. From then on the keeper can cancel the call.
  class call_in_flight final : public list_link, operation {
   public:
    using heddle_awaitable = void;

    explicit call_in_flight(module_state& state) noexcept;
    call_in_flight(const call_in_flight&) = delete;
    ~call_in_flight() { unlink(); }

    // Not awaited as an ordinary operation, since a call that was accepted must begin even if it is cancelled.
    struct turn : task_awaiter<turn> {
      bool await_ready() const noexcept { return call.is_first_; }
      void suspend(promise_base& frame) const noexcept { call.wait(frame); }
      void* await_resume() const { return call.begin(); }
      call_in_flight& call;
    };
    turn awaiter() noexcept { return {{}, *this}; }

   private:
    friend class module_state;

    bool withdraw() noexcept override;
    void wait(promise_base& frame) noexcept;
    void admit() noexcept;
    void* begin();

    module_state& state_;
    bool is_first_;
    bool is_admitted_ = false;
    bool is_withdrawn_ = false;
  };

 private:
  static constexpr std::uint64_t closed = std::uint64_t{1} << 63U;

  static task<> keep(std::shared_ptr<module_state> self, std::unique_ptr<module_object> object);
  void construct(module_object& object) noexcept;
  void settle() noexcept;

  // Three cache lines apart: what callers only read, what they write, and what the executor writes.
  executor where_;
  label name_;
  alignas(64) std::atomic<std::uint64_t> passes_{0};  ///< How many were given out, and `closed`.
  std::atomic<bool> is_kept_{false};
  std::atomic<bool> has_failed_{false};
  std::string failure_;  ///< Written before `has_failed_`.
  event closing_;
  event drained_;

  /// Less one for each pass that is back. Closing adds `passes_`, so it then comes down to `closed`.
  alignas(64) std::atomic<std::uint64_t> balance_{0};
  void* object_ = nullptr;
  bool is_settled_ = false;  ///< The constructor has returned or thrown, or will never run.
  bool is_cancelling_ = false;
  intrusive_list<call_in_flight> waiting_;
  intrusive_list<call_in_flight> running_;
};

}  // namespace heddle::detail
