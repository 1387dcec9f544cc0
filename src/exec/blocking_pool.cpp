#include <heddle/exec/blocking_pool.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <vector>

#include <fmt/format.h>

#include "core/executor_core.hpp"
#include "core/level_picker.hpp"
#include "core/worker.hpp"
#include "exec/services.hpp"

namespace heddle {
namespace detail {
namespace {

constexpr std::chrono::milliseconds blocking_time_slice{1};

/// One queue, and threads that come and go. `mutex_` guards everything that is not constant or thread-safe itself.
class blocking_core final : public executor_core {
 public:
  blocking_core(std::string name, const blocking_pool_options& options)
      : executor_core{std::move(name), options.max_queued},
        keep_alive_{options.keep_alive},
        max_threads_{checked_size(options.max_threads)} {}

  // Threads started after the owner gave up on the pool.
  ~blocking_core() override {
    for (const auto& each : seats_) {
      if (each->thread.joinable()) each->thread.detach();
    }
  }

  void resize(std::size_t max_threads) override {
    const std::scoped_lock lock{mutex_};
    if (is_pinned_ && max_threads != 1) throw_misuse("an owned module lives on this pool, so it must keep one thread");
    max_threads_ = checked_size(max_threads);
    while (threads_ > max_threads_ && !idle_.empty()) wake_one();
    while (queued_ > searching_ && add_searcher()) {
    }
  }

  timer_service& timers() override {
    if (!timers_.are_in_use()) {
      // An expiring timer has nobody to tell that no thread could be started for it.
      const std::scoped_lock lock{mutex_};
      if (threads_ == 0 && !has_ended_) add_searcher();
    }
    return timers_.get();
  }

  task_list& tasks(std::uint16_t /*list_index*/) noexcept override { return tasks_; }
  [[nodiscard]] bool may_block() const noexcept override { return true; }

  [[nodiscard]] bool pin_to_one_thread() noexcept override {
    const std::scoped_lock lock{mutex_};
    is_pinned_ = max_threads_ == 1 && threads_ <= 1;
    return is_pinned_;
  }

 private:
  /// A place for one thread. It keeps its statistics for the next thread that takes it.
  struct seat : list_link {
    explicit seat(blocking_core& pool) : runner{pool, {.tasks = &pool.tasks_, .time_slice = blocking_time_slice}} {}

    worker runner;
    thread_handle thread;
    std::atomic<std::uint32_t> wake_word{0};
    bool is_taken = false;
  };

  [[nodiscard]] std::size_t checked_size(std::size_t max_threads) const {
    if (max_threads != 0) return max_threads;
    throw std::invalid_argument{fmt::format("heddle: blocking_pool {:?} needs max_threads of at least 1", name())};
  }

  [[nodiscard]] std::size_t thread_limit() const noexcept override {
    const std::scoped_lock lock{mutex_};
    return max_threads_;
  }

  void start_threads() override {}

  bool enqueue(const job_request& request, std::int64_t flags) override {
    const std::scoped_lock lock{mutex_};
    if (has_ended_) return false;
    if (queued_ >= searching_) add_searcher();
    jobs_.push(request, flags, posts_);
    ++queued_;
    return true;
  }

  /// Sends one more thread to look at the queue, if there can be one. Throws only if there is no thread at all.
  bool add_searcher() {
    if (!idle_.empty()) {
      wake_one();
      return true;
    }
    if (threads_ >= max_threads_) return false;
    try {
      start_one();
      return true;
    } catch (const std::system_error&) {
      if (threads_ == 0) throw;
      return false;
    }
  }

  void wake_one() noexcept {
    seat& woken = *idle_.pop_front();
    ++searching_;
    woken.wake_word.fetch_add(1, std::memory_order_relaxed);
    wake_sleepers(&woken.wake_word);
  }

  void start_one() {
    const auto free = std::ranges::find_if(seats_, [](const auto& each) { return !each->is_taken; });
    seat& own = free != seats_.end() ? **free : *seats_.emplace_back(std::make_unique<seat>(*this));
    own.thread = start_thread(name(), [this, &own, self = executor{*this}] { work(own); });
    own.is_taken = true;
    ++threads_;
    ++searching_;
  }

  void work(seat& own) noexcept {
    const worker::attachment attached{own.runner};
    std::unique_lock lock{mutex_};
    --searching_;
    while (!has_ended_ && threads_ <= max_threads_) {
      if (queued_ != 0) {
        pool_job next{};
        jobs_[picker_.pick(jobs_.occupied())].pop(next, nullptr);  // As no lock user, so that no thread is favoured.
        --queued_;
        ++busy_;
        lock.unlock();
        own.runner.stats().resume();
        own.runner.run(next.header, static_cast<void*>(&next.word));
        own.runner.stats().go_idle();
        lock.lock();
        --busy_;
        end_if_done();
      } else if (!retired_.empty()) {
        join_retired(lock);
      } else if (!wait_for_work(own, lock) && threads_ > 1) {
        break;
      }
    }
    --threads_;
    if (has_ended_) return;
    // Another thread takes over whatever this one was woken for, and joins it.
    retired_.push_back(own);
    if (!idle_.empty()) wake_one();
  }

  /// False if nobody wanted the thread for `keep_alive_`.
  bool wait_for_work(seat& own, std::unique_lock<std::mutex>& lock) noexcept {
    const clock::time_point deadline = threads_ > 1 ? keep_alive_.after(clock::now()) : clock::time_point::max();
    idle_.push_front(own);  // The latest thread is woken first, so that the surplus can time out.
    posts_.forget_time();
    jobs_.shrink();
    while (own.is_linked()) {
      if (clock::now() >= deadline) {
        own.unlink();
        return false;
      }
      const std::uint32_t word = own.wake_word.load(std::memory_order_relaxed);
      lock.unlock();
      sleep_on(own.wake_word, word, deadline);
      lock.lock();
    }
    --searching_;
    return true;
  }

  void join_retired(std::unique_lock<std::mutex>& lock) noexcept {
    seat& vacated = *retired_.pop_front();
    thread_handle leaving = std::move(vacated.thread);
    lock.unlock();
    if (!leaving.joinable()) {  // The owner has given up on the pool, and the seat stays taken.
      lock.lock();
      return;
    }
    leaving.join();
    lock.lock();
    vacated.is_taken = false;
  }

  void begin_stop() noexcept override {
    timers_.discard_for(*this);
    tasks_.close();
    const std::scoped_lock lock{mutex_};
    is_wound_down_ = true;
    end_if_done();
  }

  void end_if_done() noexcept {
    if (!is_wound_down_ || busy_ != 0 || queued_ != 0 || !tasks_.empty()) return;
    has_ended_ = true;
    while (!idle_.empty()) wake_one();
    mark_ended();
  }

  std::vector<thread_handle> take_threads() override {
    const std::scoped_lock lock{mutex_};
    std::vector<thread_handle> threads;
    threads.reserve(seats_.size());
    for (const auto& each : seats_) {
      if (each->thread.joinable()) threads.push_back(std::move(each->thread));
    }
    return threads;
  }

  void describe(executor_stats& stats, stats_builder& figures) const override {
    std::vector<const recorder*> recorders;
    {
      const std::scoped_lock lock{mutex_};
      for (const auto& each : seats_) recorders.push_back(&each->runner.stats());
      stats.threads = threads_;
      stats.max_threads = max_threads_;
      if (busy_ < max_threads_) figures.note_spare_thread();
    }
    stats.kind = "blocking_pool";
    for (const recorder* each : recorders) figures.add_thread(*each);
    figures.add_posts(posts_.rows());
  }

  pool_queues jobs_;
  const time_span keep_alive_;
  borrowed_timers timers_;
  task_list tasks_{task_list::sharing::many_threads};

  mutable std::mutex mutex_;
  level_picker picker_;
  post_log posts_{row_table::use::posting};
  std::vector<std::unique_ptr<seat>> seats_;
  intrusive_list<seat> idle_;
  intrusive_list<seat> retired_;  ///< Their threads are ending, and have yet to be joined.
  std::size_t max_threads_;
  std::size_t queued_ = 0;
  std::size_t threads_ = 0;
  std::size_t busy_ = 0;
  std::size_t searching_ = 0;  ///< Threads that have been started or woken, and have not yet seen the queue.
  bool is_pinned_ = false;
  bool is_wound_down_ = false;
  bool has_ended_ = false;
};

}  // namespace
}  // namespace detail

blocking_pool::blocking_pool(std::string name, const blocking_pool_options& options)
    : executor_owner{new detail::blocking_core{std::move(name), options}} {}

void blocking_pool::resize(std::size_t max_threads) {
  core().require_not_inherited();
  static_cast<detail::blocking_core&>(core()).resize(max_threads);
}

}  // namespace heddle
