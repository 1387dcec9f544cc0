#include "observe/task_walk.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/task_record.hpp"
#include "core/worker.hpp"

// Who may read what:
// 1. A waiting fiber is read while this holds it (`fiber_state`, rule 6). That also keeps its arms' memory alive.
// 2. Any other fiber of a loop is read on the loop's thread, unless it is the caller.
// 3. Of any other fiber of a pool, only what never changes is read, and under the lock that keeps it from ending.
namespace heddle {
namespace detail {
namespace {

constexpr std::size_t roots_per_step = 64;
constexpr std::size_t most_chain_frames = 256;

/// A walk takes a fiber that another holds for a running one, so on shared lists they take turns. The turn is marked
/// with the generation, which frees it in a child of `fork`.
class reading_turn : pinned {
 public:
  reading_turn() noexcept {
    const std::uint32_t mark = fork_generation.load() + 1;
    for (backoff pause; taken.exchange(mark) == mark;) pause.wait();
  }
  ~reading_turn() { taken.store(0); }

 private:
  static inline constinit std::atomic<std::uint32_t> taken{0};
};

/// Null for a class compiled without run-time type information, on which `typeid` would crash.
const std::type_info* type_of(const operation& awaited) noexcept {
  return (*reinterpret_cast<const std::type_info* const* const*>(&awaited))[-1];
}

/// Its headers are seen from wherever the program found them, and its sources from where this file was compiled.
bool is_heddles(std::string_view file) {
  const std::string_view own = std::source_location::current().file_name();
  const std::string_view sources = own.substr(0, own.rfind("observe/"));
  return std::ranges::any_of(std::array{"core/", "exec/", "flow/", "io/"}, [&](const std::string& layer) {
    return file.starts_with(std::string{sources} + layer) || file.contains("include/heddle/" + layer);
  });
}

bool is_caller(const fiber& asked) noexcept {
  const fiber* running = this_runner->current;
  while (running != nullptr && running != &asked) running = running->holds_parent ? &running->group->parent() : nullptr;
  return running != nullptr;
}

/// Reads a few roots and all their arms. It allocates with `insist`, since it must not fail while it holds fibers.
class fiber_reader final : wait_inspector {
 public:
  fiber_reader(sighting_batch& batch, bool is_on_loop, bool wants_tasks) noexcept
      : batch_{batch}, is_on_loop_{is_on_loop}, wants_tasks_{wants_tasks} {}

  void take_root(root& task) noexcept {
    sighting seen;
    seen.address = static_cast<fiber*>(&task);
    seen.id = reinterpret_cast<std::uintptr_t>(seen.address);
    seen.began = task.began();
    seen.name = task.name;
    if (!take(task, seen) && !is_on_loop_) add(batch_.sightings, seen);
  }

  /// Outside the list's lock, since letting go may queue a fiber.
  void finish() noexcept {
    for (current_ = 0; current_ < taken_.size(); ++current_) read(taken_[current_]);
    for (; !taken_.empty(); taken_.pop_back()) {
      if (taken_.back().is_held) give_back(*taken_.back().target);
    }
  }

 private:
  struct taken_fiber {
    fiber* target;
    std::size_t index;
    bool is_held;
  };

  template <class T>
  static void add(std::vector<T>& items, const T& item) noexcept {
    insist([&] { items.push_back(item); });
  }

  /// False, with no sighting added, if the fiber cannot be read.
  bool take(fiber& target, sighting& seen) noexcept {
    const fiber_state::finding found = target.state.inspect();
    const bool is_held = found != fiber_state::finding::held;
    seen.is_cancelled = target.state.is_cancel_requested();
    seen.is_unmoved = found == fiber_state::finding::unmoved;
    if (!is_held && !is_on_loop_) return false;
    if (is_held || !is_caller(target)) seen.state = is_held ? task_state::waiting : task_state::ready;
    add(taken_, {&target, batch_.sightings.size(), is_held});
    add(batch_.sightings, seen);
    return true;
  }

  void read(taken_fiber taken) noexcept {
    fiber& target = *taken.target;
    sighting& seen = batch_.sightings[taken.index];
    if (seen.parent == sighting::no_parent) {
      if (const task_context* context = target.context.load(std::memory_order_acquire)) seen.id = context->task->id();
    }
    if (seen.state == task_state::running) return;
    seen.first_frame = batch_.frames.size();
    for (const promise_base* frame = target.top; frame != nullptr; frame = frame->result->caller) {
      if (seen.frame_count == most_chain_frames) {
        ++seen.omitted_frames;
      } else {
        add(batch_.frames, frame->site);
        ++seen.frame_count;
      }
    }
    if (const operation* awaited = taken.is_held ? target.awaited() : nullptr) {
      seen.awaited_type = type_of(*awaited);
      awaited->inspect(*this);
    }
  }

  static void give_back(fiber& held) noexcept {
    const fiber_state::after_wait found = held.state.let_go(held.heeded(), true);
    if (found == fiber_state::after_wait::woken) worker::resume(held);
    if (found == fiber_state::after_wait::cancelled) worker::schedule(held, worker::cancel_job, "heddle.cancel");
  }

  [[nodiscard]] std::size_t waiter() const noexcept { return taken_[current_].index; }

  void named(label name) noexcept override { batch_.sightings[waiter()].primitive_name = name; }
  [[nodiscard]] bool wants_tasks() const noexcept override { return wants_tasks_; }

  void has_ended() noexcept override {
    batch_.sightings[waiter()].state = task_state::ready;
    batch_.sightings[waiter()].awaited_type = nullptr;
  }

  void awaits_task(const fiber& task) noexcept override {
    if (wants_tasks_) add(batch_.dependencies, {waiter(), &task, 0});
  }

  void awaits_lock(const void* branch, std::uint64_t task_id) noexcept override {
    if (task_id != 0) add(batch_.dependencies, {waiter(), branch, task_id});
  }

  void awaits_arms(const arm_group& group) noexcept override {
    const sighting& parent = batch_.sightings[waiter()];
    sighting blank;
    blank.parent = waiter();
    blank.id = parent.id;
    blank.began = parent.began;
    blank.name = parent.name;
    std::size_t taken = 0;
    for (arm& child : group.arms()) {
      if (is_on_loop_ && child.result->state != ending::none) continue;
      sighting seen = blank;
      seen.address = static_cast<fiber*>(&child);
      if (!take(child, seen)) continue;
      ++taken;
      awaits_task(child);
    }
    // On a pool an arm that has ended looks like one that is running, but the group knows how many are left.
    for (; !is_on_loop_ && taken < group.unfinished(); ++taken) add(batch_.sightings, blank);
  }

  sighting_batch& batch_;
  bool is_on_loop_;
  bool wants_tasks_;
  std::vector<taken_fiber> taken_;
  std::size_t current_ = 0;
};

}  // namespace

sighting_batch task_walk::next(clock::duration allowance) {
  sighting_batch batch;
  fiber_reader reader{batch, !list_.is_shared(), wants_tasks_};
  const clock::time_point until = clock::now() + allowance;
  do {
    std::optional<reading_turn> turn;
    if (list_.is_shared()) turn.emplace();
    batch.is_last = !list_.walk(place_, roots_per_step, [&](root& task) { reader.take_root(task); });
    reader.finish();
  } while (!batch.is_last && clock::now() < until);
  return batch;
}

void task_walk::end() noexcept { list_.end_walk(place_); }

void append_frame(std::vector<await_frame>& chain, std::source_location site) {
  if (site.line() != 0 && !is_heddles(site.file_name()))
    chain.push_back({site.function_name(), site.file_name(), site.line()});
}

}  // namespace detail

std::vector<await_frame> backtrace_operation::await_resume() const {
  std::vector<await_frame> chain;
  const detail::promise_base* frame = frame_;
  for (const detail::fiber* branch = detail::this_runner->current;; frame = branch->top) {
    for (; frame != nullptr; frame = frame->result->caller) detail::append_frame(chain, frame->site);
    if (branch->group == nullptr) return chain;
    branch = &branch->group->parent();
  }
}

}  // namespace heddle
