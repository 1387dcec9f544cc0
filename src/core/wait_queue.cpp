#include <heddle/core/wait_queue.hpp>

#include <heddle/core/spawn.hpp>

#include "core/platform.hpp"
#include "core/simulation.hpp"
#include "core/wait_log.hpp"

namespace heddle {
namespace detail {

/// A plain thread in the place of a waiter's task. Whoever claims the waiter opens the gate.
class blocked_waiter : pinned {
 public:
  explicit blocked_waiter(waiter& awaited) noexcept : awaited_{awaited} {
    awaited.thread_ = this;
    if (is_simulated()) this_simulation->note_wait(&awaited);
  }
  ~blocked_waiter() {
    if (is_simulated()) this_simulation->note_wait(nullptr);
  }

  void wake() noexcept {
    edge_.note_wake();
    gate_.open();
  }

  void wait(const block_options& options) {
    bool was_stopped = false;
    {
      const std::stop_callback on_stop{options.stop, [&] {
                                         was_stopped = awaited_.withdraw();
                                         if (was_stopped) wake();
                                       }};
      if (!gate_.wait(options.timeout.after(clock::now()))) {
        if (awaited_.withdraw()) throw timed_out{};
        gate_.wait();
      }
    }
    if (was_stopped) throw_cancelled();
  }

 private:
  waiter& awaited_;
  thread_gate gate_;
  simulation_edge edge_;
};

void block_thread(waiter& awaited, bool (*start)(waiter&), const block_options& options) {
  require_plain_thread("a blocking wait", nullptr);
  if (options.stop.stop_requested()) throw_cancelled();
  blocked_waiter self{awaited};
  if (!start(awaited)) self.wait(options);
}

}  // namespace detail

bool waiter::withdraw() noexcept {
  if (!claim()) return false;
  if (queued_.log != nullptr) queued_.log->end(queued_.since, true);
  detail::atomic<std::size_t>* leaving = nullptr;
  {
    wait_queue::access waiters{*queued_.queue};
    unlink();
    leaving = queued_.queue->leaving_;
    if (leaving == nullptr) withdrawn(waiters);
  }
  if (leaving != nullptr) leaving->fetch_sub(1, detail::release);
  return true;
}

void waiter::end_prolonged_wait(bool was_cancelled) noexcept {
  if (std::exchange(is_prolonged_, false) && queued_.log != nullptr) queued_.log->end(queued_.since, was_cancelled);
}

void waiter::inspect(detail::wait_inspector& dump) const noexcept {
  if (queued_.log != nullptr) dump.named(queued_.log->name());
}

void waiter::result() const {
  if (is_orphaned_) detail::throw_misuse("what this task was waiting for was destroyed; it must outlive its waiters");
}

std::size_t wait_queue::access::count() const noexcept {
  std::size_t total = 0;
  queue_.waiters_.for_each([&](const waiter&) { ++total; });
  return total;
}

void wait_queue::access::note_arrival(waiter& arriving) noexcept {
  if (!std::exchange(arriving.is_prolonged_, false)) {
    arriving.queued_ = {&queue_, queue_.log_, queue_.log_ != nullptr ? queue_.log_->begin() : 0};
  }
  arriving.claimed_.store(false, detail::relaxed);
}

void wait_queue::access::enqueue(waiter& arriving) noexcept {
  note_arrival(arriving);
  queue_.waiters_.push_back(arriving);
}

void wait_queue::access::enqueue_first(waiter& returning) noexcept {
  note_arrival(returning);
  queue_.waiters_.push_front(returning);
}

waiter* wait_queue::access::after(const waiter* previous) const noexcept {
  waiter* next = previous != nullptr ? queue_.waiters_.after(*previous) : queue_.waiters_.first();
  while (next != nullptr && next->claimed_.load(detail::relaxed)) next = queue_.waiters_.after(*next);
  return next;
}

bool wait_queue::access::wake(waiter& queued) noexcept {
  if (!queued.claim()) return false;
  queued.unlink();
  woken_.push_back(queued);
  return true;
}

waiter* wait_queue::access::wake_next() noexcept {
  return wake_first<waiter>([](const waiter&) { return true; });
}

void wait_queue::access::wake_all() noexcept {
  queue_.waiters_.for_each([this](waiter& queued) { wake(queued); });
}

void wait_queue::access::complete_woken() noexcept {
  while (waiter* woken = woken_.pop_front()) {
    if (woken->queued_.log != nullptr && !woken->is_prolonged_) woken->queued_.log->end(woken->queued_.since, false);
    if (woken->thread_ != nullptr) {
      woken->thread_->wake();
    } else {
      woken->complete();
    }
  }
}

wait_queue::wait_queue(label name) : log_{name.key() != 0 ? &detail::wait_log::named(name) : nullptr} {}

wait_queue::~wait_queue() {
  detail::atomic<std::size_t> leaving{0};
  {
    access waiters{*this};
    while (waiter* orphan = waiters.wake_next()) orphan->is_orphaned_ = true;
    leaving.store(waiters.count(), detail::relaxed);
    leaving_ = &leaving;
  }
  // Waiting without the lock, which those still queued need in order to leave.
  for (detail::backoff pause; leaving.load(detail::acquire) != 0;) pause.wait();
}

}  // namespace heddle
