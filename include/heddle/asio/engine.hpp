#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <utility>

#include <heddle/asio/host.hpp>
#include <heddle/asio/internals.hpp>
#include <heddle/core/failure.hpp>

namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {

/// Does the work of `io_context::run`, but makes each ready operation a job of the loop.
///
/// 1. The loop's thread is on Asio's list of running threads for good, so what it posts goes to `thread_` with no lock.
/// 2. The scheduler believes that its reactor task is blocked, so a post from another thread calls `alarm::interrupt`,
///    once until the next `collect_shared`.
/// 3. The reactor reuses one operation for each descriptor, so it runs only while none of its last results is queued.
/// 4. Finished work is never counted off, so the context does not stop for lack of it.
/// 5. A descriptor's event is queued only when the one before it has run, and so behind what that one posted. A
///    connection is then served while it is in the cache. The host calls `release_events` as time passes, so that
///    other work cannot hold a batch up for long.
class hosted_context final : public asio_engine {
 public:
  static std::unique_ptr<asio_engine> make(asio_host& host) { return std::make_unique<hosted_context>(host); }

  explicit hosted_context(asio_host& host) : host_{host} {
    scheduler_.work_started();
    scheduler_.init_task();
    task_marker_ = internals::shared_queue_of(scheduler_).front();
    internals::task_of(scheduler_) = &alarm_;
    internals::is_task_interrupted(scheduler_) = false;
    thread_.private_outstanding_work = 0;
  }
  ~hosted_context() override { internals::is_task_interrupted(scheduler_) = true; }

  net::io_context& context() noexcept { return context_; }

 private:
  class alarm final : public net::detail::scheduler_task {
   public:
    explicit alarm(asio_host& host) noexcept : host_{host} {}

    void run(long /*microseconds*/, internals::operation_queue& /*ready*/) override {
      host_.request_collection();  // The scheduler is about to disarm the alarm.
      throw std::logic_error{"heddle: a loop runs this io_context already; remove the call to its run or poll"};
    }
    void interrupt() override { host_.request_collection(); }

   private:
    asio_host& host_;
  };

  /// Services shut down newest first. This one ends that walk short of the scheduler, which would empty its queue
  /// without the lock while other threads may still post.
  struct scheduler_guard final : net::detail::execution_context_service_base<scheduler_guard> {
    struct reached {};

    explicit scheduler_guard(net::execution_context& owner) : execution_context_service_base{owner} {}
    void shutdown() override {
      if (std::exchange(is_armed, false)) throw reached{};
    }

    bool is_armed = false;
  };

  struct closable_context : net::io_context {
    closable_context() : io_context{1} {}  // One thread runs it; any may use it.
    using execution_context::shutdown;
  };

  [[nodiscard]] int descriptor() const noexcept override { return internals::descriptor_of(reactor_); }
  [[nodiscard]] bool is_inside_another() const noexcept override {
    return internals::running_contexts::top() != nullptr;
  }
  void enter() noexcept override { running_.emplace(&scheduler_, thread_); }
  void interrupt() noexcept override { reactor_.interrupt(); }

  void collect_own() noexcept override {
    try {
      thread_.rethrow_pending_exception();  // From a handler that was dispatched inline.
    } catch (...) {
      asio_host::report_failure();
    }
    if (!host_.is_closed()) queue_all(thread_.private_op_queue);
  }

  void collect_shared() noexcept override {
    internals::operation_queue posted;  // Destroys what is left in it.
    bool has_marker = false;
    bool was_stopped = false;
    {
      const std::scoped_lock lock{internals::mutex_of(scheduler_)};
      internals::operation_queue& shared = internals::shared_queue_of(scheduler_);
      while (internals::operation* const next = shared.front()) {
        shared.pop();
        has_marker |= next == task_marker_;
        if (next != task_marker_) posted.push(next);
      }
      // The marker stays first, so a stray `run` meets the alarm before any handler.
      if (has_marker) shared.push(task_marker_);
      internals::is_task_interrupted(scheduler_) = false;
      was_stopped = std::exchange(internals::is_stopped(scheduler_), false);
    }
    if (!has_marker) host_.request_collection();  // Such a call has yet to unwind.
    if (host_.is_closed()) return;
    queue_all(posted);
    if (was_stopped) {
      report_error(std::make_exception_ptr(std::logic_error{
          "heddle: io_context::stop has no effect on a loop; stop the loop, or close the module's sockets"}));
    }
  }

  void poll(long microseconds) noexcept override {
    if (unfinished_events_ != 0) return;
    internals::operation_queue ready;
    reactor_.run(microseconds, ready);
    if (ready.empty()) return;
    polled_at_ = clock::now();
    while (internals::operation* const next = ready.front()) {
      ready.pop();
      if (internals::events_of(*next) == 0) {  // A timer, whose handler must precede whatever is posted later.
        asio_host::queue(run_posted, {this, next}, asio_host::default_name, polled_at_);
      } else {
        held_events_.push(next);
        ++unfinished_events_;
      }
    }
    release_events(1);
  }

  void release_events(std::size_t most) noexcept override {
    for (; most != 0 && !held_events_.empty(); --most) {
      internals::operation* const next = held_events_.front();
      held_events_.pop();
      asio_host::queue(run_event, {this, next}, asio_host::event_name, polled_at_);
    }
  }

  void shut_down() override {
    running_.reset();
    internals::operation_queue{}.push(thread_.private_op_queue);
    guard_.is_armed = true;
    try {
      context_.shutdown();
    } catch (const scheduler_guard::reached&) {
    }
    collect_shared();
  }

  void queue_all(internals::operation_queue& ready) noexcept {
    while (internals::operation* const next = ready.front()) {
      ready.pop();
      asio_host::queue(run_posted, {this, next});
    }
  }

  static std::size_t run_posted(void* payload) noexcept {
    const asio_completion& job = *static_cast<asio_completion*>(payload);
    auto& self = static_cast<hosted_context&>(*job.engine);
    auto& ready = *static_cast<internals::operation*>(job.operation);
    try {
      ready.complete(&self.scheduler_, asio_error_code{}, internals::events_of(ready));
    } catch (...) {
      asio_host::report_failure();
    }
    self.collect_own();
    return sizeof(asio_completion);
  }

  static std::size_t run_event(void* payload) noexcept {
    auto& self = static_cast<hosted_context&>(*static_cast<asio_completion*>(payload)->engine);
    const std::size_t size = run_posted(payload);
    --self.unfinished_events_;
    self.release_events(1);
    return size;
  }

  asio_host& host_;
  alarm alarm_{host_};
  closable_context context_;
  internals::scheduler& scheduler_ = net::use_service<internals::scheduler>(context_);
  scheduler_guard& guard_ = net::use_service<scheduler_guard>(context_);
  internals::reactor& reactor_ = net::use_service<internals::reactor>(context_);
  internals::operation* task_marker_ = nullptr;  ///< Stands for the reactor in the scheduler's queue.

  // The loop's thread only.
  internals::thread_state thread_;
  std::optional<internals::running_contexts::context> running_;
  internals::operation_queue held_events_;
  clock::time_point polled_at_;
  std::size_t unfinished_events_ = 0;  ///< Held or queued.
};

inline constexpr asio_flavour this_asio{asio_name, HEDDLE_ASIO_VERSION, &hosted_context::make};

inline net::io_context& context_of(const asio_host& host) {
  return static_cast<hosted_context&>(host.engine(this_asio)).context();
}

}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR
