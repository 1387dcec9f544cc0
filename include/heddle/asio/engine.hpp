#pragma once

#include <bit>
#include <cstdint>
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
/// 5. Operations run in the order that `io_context::run` gives them. Serving each connection to its end would be kinder
///    to the cache, but spaces the replies out: clients sleep between them, and reads come too early.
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
    const clock::time_point now = clock::now();
    while (internals::operation* const next = ready.front()) {
      ready.pop();
      const bool is_event = internals::events_of(*next) != 0;  // Otherwise it is a timer.
      unfinished_events_ += is_event ? 1 : 0;
      queued_.push(next);
      asio_host::queue(is_event ? run_event : run_next, *this,
                       is_event ? asio_host::event_name : asio_host::default_name, now);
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
      queued_.push(next);
      asio_host::queue(run_next, *this);
    }
  }

  static hosted_context& engine_in(void* payload) noexcept {
    return static_cast<hosted_context&>(**static_cast<asio_engine**>(payload));
  }

  static std::size_t run_next(void* payload) noexcept {
    hosted_context& self = engine_in(payload);
    internals::operation& ready = *self.queued_.front();
    self.queued_.pop();
    self.prefetch_next();
    try {
      ready.complete(&self.scheduler_, asio_error_code{}, internals::events_of(ready));
    } catch (...) {
      asio_host::report_failure();
    }
    self.collect_own();
    return sizeof(asio_engine*);
  }

  static std::size_t run_event(void* payload) noexcept {
    const std::size_t size = run_next(payload);
    --engine_in(payload).unfinished_events_;
    return size;
  }

  /// By its turn an operation, with the handlers nested in it, has left the cache.
  void prefetch_next() noexcept {
    constexpr std::size_t usual_size = 512;
    const auto first = reinterpret_cast<std::uintptr_t>(queued_.front());
    if (first == 0) return;
    for (std::size_t offset = 0; offset < usual_size; offset += 64)
      __builtin_prefetch(std::bit_cast<void*>(first + offset));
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
  internals::operation_queue queued_;  ///< One for each job, in their order.
  std::size_t unfinished_events_ = 0;
};

inline constexpr asio_flavour this_asio{asio_name, HEDDLE_ASIO_VERSION, &hosted_context::make};

inline net::io_context& context_of(const asio_host& host) {
  return static_cast<hosted_context&>(host.engine(this_asio)).context();
}

}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR
