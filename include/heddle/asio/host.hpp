#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>

#include <heddle/core/executor.hpp>
#include <heddle/core/runner.hpp>

// The line between the compiled library, which holds no Asio, and the headers, which hold whichever the user has.
namespace heddle::detail {

class asio_host;

/// A loop's `io_context`. On the loop's thread unless a member says otherwise.
class asio_engine : pinned {
 public:
  virtual ~asio_engine() = default;

  /// Readable while `poll` would find events.
  [[nodiscard]] virtual int descriptor() const noexcept = 0;
  /// Whether some other `io_context` is being run further up this thread's stack, which rules out `enter`.
  [[nodiscard]] virtual bool is_inside_another() const noexcept = 0;
  /// From here to `shut_down`, Asio takes this thread for one that is running the context.
  virtual void enter() noexcept = 0;
  /// Gives the host what this thread has posted.
  virtual void collect_own() noexcept = 0;
  /// Gives the host what other threads have posted. Any thread once the host is closed.
  virtual void collect_shared() noexcept = 0;
  /// Gives the host what is ready, waiting for up to `microseconds`, or without limit if that is negative.
  virtual void poll(long microseconds) noexcept = 0;
  /// Ends the current or the next `poll`. Any thread.
  virtual void interrupt() noexcept = 0;
  /// Destroys the handlers of all unfinished operations. Any thread if `enter` was never called.
  virtual void shut_down() = 0;
};

struct asio_flavour {
  std::string_view name;
  int version;
  std::unique_ptr<asio_engine> (*make_engine)(asio_host& host);
};

/// What one executor keeps for Asio. It lives as long as the executor has references.
class asio_host : pinned {
 public:
  static constexpr label default_name = "asio";
  /// For a descriptor's readiness, with the handler that it completes, if any.
  static constexpr label event_name = "asio.io";

  /// Makes the host at first use. Throws `std::logic_error` if the loop has another Asio, or is simulated. Any thread.
  static asio_host& of(executor_core& core, const asio_flavour& flavour);

  // Inline, since Asio copies executors many times in each operation.
  void retain() noexcept {
    if (!count_own_reference(core_, 1)) retain_shared();
  }
  void drop() noexcept {
    if (!count_own_reference(core_, -1)) drop_shared();
  }

  [[nodiscard]] executor_core& core() const noexcept { return core_; }
  [[nodiscard]] bool is_loop() const noexcept { return engine_ != nullptr; }
  [[nodiscard]] bool is_current() const noexcept { return is_served_here(core_); }
  /// A pool has none of its own, and borrows that of the loop which serves its native sockets.
  asio_engine& engine(const asio_flavour& flavour) const { return is_loop() ? *engine_ : borrowed_engine(flavour); }

  /// False if the executor takes no more of Asio's work. Otherwise what Asio has queued on this thread goes first.
  [[nodiscard]] bool prepare_post() noexcept;
  [[nodiscard]] bool is_pool_running() const noexcept { return !is_loop() && !is_core_stopping(); }

  /// A handler that was posted before its pool began to stop may still post. That is how a strand passes on the
  /// handlers that it has accepted; what those post in turn is refused, so a chain ends.
  class handler_scope : pinned {
   public:
    explicit handler_scope(bool is_owed) noexcept { may_post_ = is_owed; }
    ~handler_scope() { may_post_ = false; }

   private:
    friend class asio_host;
    static inline constinit thread_local bool may_post_ = false;
  };

  /// On the executor: runs `call` now, under `name`.
  static void run_as(label name, void (*call)(void*), void* argument) noexcept;
  /// On the executor: passes the exception in flight to `on_error`.
  static void report_failure() noexcept;

  // For the engine.

  [[nodiscard]] bool is_closed() const noexcept { return is_closed_.load(std::memory_order_relaxed); }
  /// On the loop: queues a job whose payload points to `engine`. Its wait is measured from `ready_at`, or else from the
  /// loop's last reading of the clock.
  static void queue(job_function run, asio_engine& engine, label name = default_name,
                    clock::time_point ready_at = {}) noexcept;
  /// Has `collect_shared` called soon. Any thread.
  void request_collection() noexcept;

 protected:
  explicit asio_host(executor_core& core) noexcept : core_{core} {}
  ~asio_host() = default;

  [[nodiscard]] bool is_entered_here() const noexcept {
    return this_runner != nullptr && this_runner == entered_by_.load(std::memory_order_relaxed);
  }

  executor_core& core_;
  std::atomic<const runner*> entered_by_{nullptr};
  std::atomic<bool> is_closed_{false};
  std::unique_ptr<asio_engine> engine_;

 private:
  void retain_shared() noexcept;
  void drop_shared() noexcept;
  [[nodiscard]] bool is_core_stopping() const noexcept;
  static asio_engine& borrowed_engine(const asio_flavour& flavour);
};

}  // namespace heddle::detail
