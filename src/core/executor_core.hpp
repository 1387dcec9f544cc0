#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string>
#include <vector>

#include <heddle/core/executor.hpp>

#include "core/job_queue.hpp"
#include "core/platform.hpp"
#include "core/queue_limit.hpp"
#include "core/stats_builder.hpp"
#include "core/task_list.hpp"

namespace heddle::detail {

/// What every kind of executor has: a name, admission, and a life that goes from running through stopping to ended.
/// Handles, timers and its own threads count references to it.
class executor_core : public list_link, pinned {
 public:
  executor_core(std::string name, std::size_t max_queued);
  virtual ~executor_core();

  void retain() noexcept {
    if (!count_own_reference(*this, 1)) retain_shared(1);
  }
  void drop() noexcept {
    if (!count_own_reference(*this, -1)) drop_shared(1);
  }
  void retain_shared(std::size_t count) noexcept { references_.fetch_add(count, std::memory_order_relaxed); }
  void drop_shared(std::size_t count) noexcept {
    if (references_.fetch_sub(count, std::memory_order_acq_rel) == count) delete this;
  }

  /// What the Asio bridge keeps for as long as the executor has references.
  struct annex : pinned {
    virtual ~annex() = default;
  };
  [[nodiscard]] annex* find_annex() const noexcept { return annex_.load(std::memory_order_acquire); }
  /// Takes ownership, unless there is an annex already. Any thread.
  [[nodiscard]] bool adopt(annex& made) noexcept {
    annex* none = nullptr;
    return annex_.compare_exchange_strong(none, &made, std::memory_order_acq_rel);
  }

  /// Every executor that has started and not ended: in a simulation its own, and otherwise the real ones.
  static std::vector<executor> all();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_current() const noexcept { return is_served_here(*this); }
  /// Whether nothing can run here while the calling thread blocks.
  [[nodiscard]] bool is_only_thread() const noexcept { return is_current() && thread_limit() == 1; }
  [[nodiscard]] bool is_stopping() const noexcept { return (obstacles_.load() & stopping) != 0; }
  [[nodiscard]] bool is_limited() const noexcept { return (obstacles_.load(std::memory_order_relaxed) & limited) != 0; }
  /// Whether neither a stop nor a limit stands in a new job's way.
  [[nodiscard]] bool is_wide_open() const noexcept { return obstacles_.load(std::memory_order_relaxed) == 0; }
  /// Whether new work from the calling thread would be refused, even with room in the queue.
  [[nodiscard]] bool refuses_new_work() const noexcept;
  /// Whether the caller is the shielded clean-up of one of its tasks, or a child of that on any executor.
  [[nodiscard]] bool is_awaited_by_own_cleanup() const noexcept;
  /// Whether this is a copy that `fork` made, without the threads.
  [[nodiscard]] bool is_inherited() const noexcept {
    return generation_ != fork_generation.load(std::memory_order_relaxed);
  }
  /// Throws `std::logic_error` if it is, and also as `require_same_world` does.
  void require_not_inherited() const;
  /// Throws `std::logic_error` if it is running on the other side of a simulation's edge from the caller.
  void require_same_world() const;

  bool submit(const job_request& request);
  /// Queues `run` for a fiber that the caller holds. Never refused.
  void schedule(fiber& held, job_function run, label name, std::int64_t due) noexcept;

  void set_max_queued(std::size_t limit) noexcept;
  queue_limit& limit() noexcept { return limit_; }

  [[nodiscard]] std::exception_ptr stopped_error() const noexcept;
  void report(label handler, std::exception_ptr error) noexcept;
  [[nodiscard]] executor_stats stats() const;

  void start();
  void request_stop() noexcept;
  /// False if the deadline came before the end. Not on the executor's own threads.
  bool join(clock::time_point deadline);
  /// What the owner's destructor does.
  void close() noexcept;

  virtual timer_service& timers() = 0;
  /// Over how many service loops its tasks' timers and sockets are spread, if it is not a loop itself.
  [[nodiscard]] virtual std::size_t service_loop_count() const noexcept { return 1; }
  virtual task_list& tasks(std::uint16_t list_index) noexcept = 0;
  [[nodiscard]] virtual std::size_t task_list_count() const noexcept { return 1; }
  /// Throws `std::invalid_argument` unless it is some kind of pool.
  virtual void resize(std::size_t threads);
  [[nodiscard]] virtual std::uint8_t domain_for(const work_place& /*place*/) const { return any_domain; }
  /// Whether its threads are meant for blocking calls.
  [[nodiscard]] virtual bool may_block() const noexcept { return false; }
  /// True if all that it runs from now on will run on one thread, and promises that.
  [[nodiscard]] virtual bool pin_to_one_thread() noexcept = 0;

 protected:
  /// Call once, when all work has ended and `enqueue` refuses everything.
  void mark_ended() noexcept;

 private:
  static constexpr std::uint8_t stopping = 1;
  static constexpr std::uint8_t limited = 2;
  static constexpr std::uint8_t simulated = 4;  // Sends each post the way that checks where it comes from.

  [[nodiscard]] virtual std::size_t thread_limit() const noexcept { return 1; }
  virtual void start_threads() = 0;
  /// Queues the job, with `flags` added to its stamp. False only once the executor has ended.
  virtual bool enqueue(const job_request& request, std::int64_t flags) = 0;
  /// Called once, from any thread: have tasks and timers cancelled, and `mark_ended` called when all is done.
  virtual void begin_stop() noexcept = 0;
  /// Gives up the threads, to be joined or detached. If it throws, it has kept them all.
  virtual std::vector<thread_handle> take_threads() = 0;
  std::vector<thread_handle> release_threads() noexcept;
  virtual void describe(executor_stats& stats, stats_builder& figures) const = 0;

  // Read at every post, and almost never written.
  std::atomic<std::uint8_t> obstacles_{is_simulated() ? simulated : std::uint8_t{0}};
  std::uint32_t generation_ = fork_generation.load(std::memory_order_relaxed);
  /// Never current in a simulation, so that `schedule` finds both rare cases with one comparison.
  const std::uint32_t real_generation_ = is_simulated() ? ~0U : generation_;
  const std::uint64_t simulation_ = simulation_id();
  std::string name_;
  std::atomic<annex*> annex_{nullptr};

  alignas(cache_line) std::atomic<std::size_t> references_{0};
  static inline std::atomic<std::uint64_t> last_id_{0};
  const std::uint64_t id_ = ++last_id_;
  std::atomic<std::uint64_t> errors_{0};
  std::atomic<bool> is_given_up_{false};  ///< A wait for its end has timed out.
  bool is_closed_ = false;                // The owner's.
  thread_gate ended_;
  spin_lock limit_change_lock_;
  std::mutex join_mutex_;
  simulation_edge edge_;

  alignas(cache_line) queue_limit limit_;
};

/// The request for a job whose payload is a pointer to a fiber.
inline job_request fiber_request(fiber*& target, job_function run, admission terms) noexcept {
  const auto copy = [](void* payload, void* source) noexcept { ::new (payload) fiber*(*static_cast<fiber**>(source)); };
  return {run,  copy,          static_cast<void*>(&target), sizeof(fiber*), target->name, target->level, terms,
          true, target->domain};
}

}  // namespace heddle::detail
