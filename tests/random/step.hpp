#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "random/world.hpp"

// A program is a tree of steps, drawn as it runs. Every program ends by itself, so one that hangs has found a lost
// wake-up: a step may wait without end only where something is sure to cancel it, and locks are taken in one order.
namespace heddle::random_programs {

extern const task_local<std::size_t> binding;

/// Adds to a count for as long as it lives.
template <class Count>
class presence {
 public:
  explicit presence(Count& count, int weight = 1) : count_{count}, weight_{weight} { add(count_, weight_); }
  presence(const presence&) = delete;
  ~presence() { add(count_, -weight_); }

 private:
  static void add(int& count, int weight) { count += weight; }
  static void add(std::atomic<int>& count, int weight) { count.fetch_add(weight, unordered); }

  Count& count_;
  int weight_;
};

/// Where a step stands in its program, and so what it may do and must see.
struct place {
  world* shared;
  dice luck;
  std::size_t home;  ///< For `world::executor_at`.
  priority level;
  std::size_t bound = 0;       ///< The value of `binding`; zero for none.
  std::size_t mark = 0;        ///< What the step gives.
  std::size_t depth_left = 4;  ///< At zero it has no children.
  std::size_t first_lock = 0;  ///< Locks below this one may be held above.
  bool may_hang = false;
  bool may_be_cancelled = true;
  std::atomic<int>* family = &shared->strays;  ///< Counts the steps that must end before an enclosing one does.
  std::string path{};

  /// For a step that this one awaits directly.
  place next();
  /// For a step that can be cancelled apart from this one.
  place child();
  /// The same, on any executor at any priority.
  place child_anywhere();
  /// For a step that may outlive this one.
  place detached();

  [[nodiscard]] const executor& where() const { return shared->executor_at(home); }

  void expect(bool holds, std::string_view complaint,
              std::source_location site = std::source_location::current()) const;
  /// After an await: the task is on its executor, at its priority, and sees its task-local.
  void expect_home(std::source_location site = std::source_location::current()) const;
};

/// Draws a step and runs it. Gives `here.mark`.
task<std::size_t> any_step(place here);

/// The parties to one exchange. They are all arms of the task, or each may be anywhere.
class crew {
 public:
  explicit crew(place& here) : here_{here}, is_scattered_{!here.luck.one_in(3)} {}

  /// `make` is called at once, with the party's place.
  void add(const std::function<task<>(const place&)>& make);
  task<> run();

 private:
  place& here_;
  bool is_scattered_;
  std::vector<task<>> parties_;
};

// structure_steps.cpp
task<> in_turn(place& here);
task<> all_of(place& here);
task<> first_of(place& here);
task<> under_timeout(place& here);
task<> in_scope(place& here);
task<> shielded(place& here);
task<> with_cleanup(place& here);
task<> with_binding(place& here);
task<> catching(place& here);
task<> elsewhere(place& here);
task<> spawned(place& here);
task<> spawned_and_cancelled(place& here);

// executor_steps.cpp
task<> pause_briefly(place& here);
task<> hang_if_allowed(place& here);
task<> fail_on_purpose(place& here);
task<> post_handlers(place& here);
task<> race_a_timer(place& here);
task<> fork_and_join(place& here);
task<> resize_or_stop(place& here);

// channel_steps.cpp
task<> send_shared(place& here);
task<> select_shared(place& here);
task<> pipe_items(place& here);

// lock_steps.cpp
task<> holding_a_lock(place& here);
task<> contend(place& here);
task<> take_turns(place& here);

// io_steps.cpp
task<> stream_bytes(place& here);

}  // namespace heddle::random_programs
