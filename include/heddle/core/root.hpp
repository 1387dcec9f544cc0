#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <vector>

#include <heddle/core/intrusive_list.hpp>
#include <heddle/core/job.hpp>
#include <heddle/core/join_state.hpp>
#include <heddle/core/work.hpp>

namespace heddle::detail {

/// Where on a pool with pinned workers a task should run.
struct work_place {
  const void* near;
  std::optional<unsigned> node;
};

/// A fiber that was handed to an executor, with its work and its result. `join_state` says who destroys it.
class root : public fiber, public list_link, public block_allocated_object {
 public:
  virtual ~root() = default;

  /// Only with `has_callable`: calls it. Returns the frame to run, or null if there is a result already.
  virtual promise_base* begin() noexcept { return top; }
  /// Destroys the callable, or the task that never started. Called at most once.
  virtual void destroy_work() noexcept = 0;

  outcome_base& result() noexcept {
    return *std::launder(reinterpret_cast<outcome_base*>(reinterpret_cast<std::byte*>(this) + result_offset_));
  }

  /// Cancels the fiber and stops the work's `std::stop_token`. Any thread.
  void request_cancel() noexcept {
    cancel();
    if (std::stop_source* source = stop_source()) source->request_stop();
  }
  /// Null unless the work takes a `std::stop_token`.
  virtual std::stop_source* stop_source() noexcept { return nullptr; }

  /// Queues the root on `target`. If that refuses, this is false and the root ends with `executor_stopped`.
  bool submit_to(executor_core& target, admission terms);
  /// Before `submit_to`: makes this the child of a task on the same executor, which passes on that executor's stop.
  void follow(bool is_parent_in_cleanup) noexcept {
    follows_parent = true;
    in_cleanup = is_parent_in_cleanup;
  }
  /// Before `submit_to`. Throws `std::invalid_argument` for an unknown node.
  void place(const executor_core& target, const void* near, const std::optional<unsigned>& node) {
    if (near != nullptr || node.has_value()) [[unlikely]] {
      domain = domain_for(target, {near, node});
    }
  }
  /// For a root that ended without a value. True if it failed, false if it was cancelled.
  bool settle_failure() noexcept;
  /// The last thing that its executor does to it: tells the owner.
  void publish() noexcept {
    const join_state::ending found = join.end();
    if (found.is_abandoned) {
      destroy();
    } else if (found.observer != nullptr) {
      found.observer->root_ended(*this);
    }
  }

  /// Starts to take a root, and a small result, from the cache of the thread that had it last.
  static void fetch(const fiber* task) noexcept {
    const auto* const first = reinterpret_cast<const std::byte*>(static_cast<const root*>(task));
    for (std::size_t at = 0; at <= 128; at += 64) prefetch_to_write(first + at);
  }

  /// For whomever `join_state` names.
  void destroy() noexcept {
    if (holds_home || context.load(std::memory_order_relaxed) != nullptr) [[unlikely]] {
      let_go_of_shared();
    }
    delete this;
  }

  /// The owner's last act.
  void abandon() noexcept;
  /// Returns if the root made a value that has not been taken; else throws what its owner should get.
  void claim_result();
  /// Throws `std::logic_error` if it can never end, because `fork` left its executor behind.
  void require_not_inherited() const;
  /// Blocks a plain thread until the root has ended.
  void block_until_ended();

  /// Clock ticks in the unit of `began`, about 8 ms. They wrap after 417 days.
  static constexpr unsigned coarse_bits = 23;
  static constexpr std::uint32_t coarse(std::int64_t ticks) noexcept {
    return static_cast<std::uint32_t>(ticks >> coarse_bits);
  }

  /// When it first ran. A root has room for one byte of that, and the rest lies in its outcome's padding.
  [[nodiscard]] std::uint32_t began() noexcept {
    return (std::uint32_t{result().spare_pair} << 16U) | (std::uint32_t{result().spare_byte} << 8U) | began_low;
  }
  /// It writes the neighbouring fields too, as they are already, so that the stores can be merged.
  void note_start(std::uint16_t list, std::uint32_t time) noexcept {
    outcome_base& padding = result();
    list_index = list;
    holds_home = 0;
    began_low = static_cast<std::uint8_t>(time);
    padding.state = ending::none;
    padding.spare_byte = static_cast<std::uint8_t>(time >> 8U);
    padding.spare_pair = static_cast<std::uint16_t>(time >> 16U);
  }

  join_state join;
  // Written only by its executor. Being bit-fields, these two must not adjoin those that its owner reads.
  std::uint16_t list_index : 15 = 0;
  std::uint16_t holds_home : 1 = 0;  ///< It failed, and keeps its executor's name and counters alive for the report.
  std::uint8_t began_low = 0;
  std::uint8_t submitted_in = 0;    ///< Zero before it is submitted; then it tells this process from a child of `fork`.
  bool has_callable : 1 = false;    ///< Otherwise its work is the task whose frame is `top`.
  bool is_retractable : 1 = false;  ///< Its owner may take it back, so starting it needs `fiber_state::claim`.
  bool always_starts : 1 = false;   ///< Even if it is cancelled first.
  bool follows_parent : 1 = false;
  bool has_parent : 1 = false;  ///< Once it has started, its observer stays until it ends.
  bool is_result_taken = false;

 protected:
  std::uint16_t result_offset_ = 0;  ///< Saves a virtual call for each task.

 private:
  static std::uint8_t domain_for(const executor_core& target, const work_place& wanted);
  bool submit_as_job(executor_core& target, admission terms);
  void let_go_of_shared() noexcept;
};

/// `Root` is `root`, or a class that adds to it.
template <class T, class Root = root>
class root_giving : public Root {
 public:
  root_giving() noexcept {
    const auto* const result = static_cast<const outcome_base*>(&result_);
    this->result_offset_ = static_cast<std::uint16_t>(reinterpret_cast<std::uintptr_t>(result) -
                                                      reinterpret_cast<std::uintptr_t>(static_cast<root*>(this)));
  }

  T take() {
    this->claim_result();
    return result_.take();
  }

 protected:
  outcome<T> result_;
};

template <class T, class Root>
class root_of_task final : public root_giving<T, Root> {
 public:
  explicit root_of_task(task<T>& work) { this->top = &work.launch(this->result_); }
  void destroy_work() noexcept override { this->top->handle().destroy(); }
};

template <class Work, class Root>
class root_running final : public root_giving<work_result<Work>, Root> {
 public:
  explicit root_running(auto&& work) : work_(std::forward<decltype(work)>(work)) { this->has_callable = true; }
  ~root_running() override {}  // NOLINT(modernize-use-equals-default): the union forbids it.

  promise_base* begin() noexcept override {
    try {
      if constexpr (async_work<Work>) {
        return &as_task(call()).launch(this->result_);
      } else {
        this->result_.set_from([this]() -> work_result<Work> { return call(); });
      }
    } catch (...) {
      this->result_.fail();
    }
    return nullptr;
  }

  void destroy_work() noexcept override { work_.~Work(); }

  std::stop_source* stop_source() noexcept override {
    if constexpr (wants_stop_token<Work>) return &stop_;
    return nullptr;
  }

 private:
  struct no_stop_source {};

  decltype(auto) call() {
    if constexpr (wants_stop_token<Work>) {
      return work_(stop_.get_token());
    } else {
      return work_();
    }
  }

  union {
    Work work_;
  };
  [[no_unique_address]] std::conditional_t<wants_stop_token<Work>, std::stop_source, no_stop_source> stop_;
};

/// Cancels roots that are listed under a lock. Declared before the lock is taken, it stops their tokens after the lock
/// is released, since that runs users' callbacks.
class listed_cancellation : pinned {
 public:
  listed_cancellation() noexcept = default;
  ~listed_cancellation();

  void cancel(root& listed) noexcept;

 private:
  std::vector<std::stop_source> sources_;
};

/// Whether `ancestor` is the running fiber, or cannot end before that does.
bool is_running_under(const fiber& ancestor) noexcept;

struct abandon_root {
  void operator()(root* owned) const noexcept { owned->abandon(); }
};

template <class T, class Root = root>
using root_pointer = std::unique_ptr<root_giving<T, Root>, abandon_root>;

template <class Root = root, class Work>
[[gnu::always_inline]] inline root_pointer<work_result<Work>, Root> make_root(Work&& work, label name, priority level) {
  root_pointer<work_result<Work>, Root> made;
  if constexpr (native_awaitable<Work>) {
    auto body = as_task(std::forward<Work>(work));
    made.reset(new root_of_task<work_result<Work>, Root>{body});
  } else {
    made.reset(new root_running<std::decay_t<Work>, Root>{std::forward<Work>(work)});
  }
  made->name = name;
  made->level = level;
  return made;
}

}  // namespace heddle::detail
