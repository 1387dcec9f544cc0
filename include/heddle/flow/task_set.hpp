#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <heddle/core/arm_group.hpp>
#include <heddle/core/work.hpp>

// What `when_all` and `when_any` share. `Results` says when to cancel, and what to make of the outcomes.
namespace heddle::detail {

template <class Results, class T>
using arm_result = decltype(Results::take(std::declval<outcome<T>&>()));

/// A fixed number of tasks, to be run side by side when this is awaited.
template <class Results, class... Ts>
class [[nodiscard("the tasks do not run until this is awaited")]] task_tuple {
  using frame_list = std::array<promise_base*, sizeof...(Ts)>;

 public:
  using heddle_awaitable = void;

  // Bare frames and inlined members, so that the compiler can keep all of this in registers.
  [[gnu::always_inline]] explicit task_tuple(task<Ts>... tasks) : frames_{&tasks.release()...} {}
  task_tuple(task_tuple&& other) noexcept : frames_{std::exchange(other.frames_, {})} {}
  task_tuple& operator=(task_tuple other) noexcept {
    std::swap(frames_, other.frames_);
    return *this;
  }
  [[gnu::always_inline]] ~task_tuple() {
    if (frames_[0] != nullptr) [[unlikely]] {
      destroy(frames_);
    }
  }

  class run {
   public:
    [[gnu::always_inline]] run(fiber& self, const frame_list& frames) noexcept : group_{self, arms_, Results::policy} {
      load(self.bequeath(), frames, std::index_sequence_for<Ts...>{});
    }

    [[gnu::always_inline]] bool call(promise_base& frame) noexcept {
      return group_.fork<Results::policy>(frame, arms_);
    }

    std::tuple<arm_result<Results, Ts>...> await_resume() {
      return std::apply(
          [this](outcome<Ts>&... results) -> std::tuple<arm_result<Results, Ts>...> {
            if (!(results.has_value() && ...)) [[unlikely]] {
              group_.raise_failure();
            }
            Results::check((results.has_value() || ...));
            return {Results::take(results)...};
          },
          results_);
    }

   private:
    template <std::size_t... Index>
    [[gnu::always_inline]] void load(const fiber::heritage parent, const frame_list& frames,
                                     std::index_sequence<Index...> /*arms*/) noexcept {
      (group_.load(arms_[Index], parent, *frames[Index], std::get<Index>(results_)), ...);
    }

    union {                      // Left raw until it is loaded.
      arm arms_[sizeof...(Ts)];  // NOLINT(modernize-avoid-c-arrays)
    };
    std::tuple<outcome<Ts>...> results_;
    arm_group group_;
  };

  [[gnu::always_inline]] run awaiter() {
    fiber& self = *this_runner->current;
    throw_if_cancelled(self);
    if (frames_[0] == nullptr) [[unlikely]] {
      throw_empty_task();
    }
    return run{self, std::exchange(frames_, {})};
  }

 private:
  [[gnu::noinline]] static void destroy(frame_list unstarted) noexcept {
    for (promise_base* frame : unstarted) frame->handle().destroy();
  }

  frame_list frames_;
};

/// `size` default-constructed items that never move.
template <class Item>
class block_array : pinned {
 public:
  explicit block_array(std::size_t size)
      : items_{size == 0 ? nullptr : static_cast<Item*>(acquire(size * sizeof(Item))), size} {
    for (Item& item : items_) ::new (&item) Item;
  }
  ~block_array() {
    if (items_.empty()) return;
    for (Item& item : items_) item.~Item();
    if constexpr (is_over_aligned) {
      ::operator delete(items_.data(), std::align_val_t{alignof(Item)});
    } else {
      deallocate(items_.data(), items_.size_bytes());
    }
  }

  [[nodiscard]] std::span<Item> items() const noexcept { return items_; }

 private:
  static constexpr bool is_over_aligned = alignof(Item) > block_alignment;

  static void* acquire(std::size_t bytes) {
    return is_over_aligned ? ::operator new(bytes, std::align_val_t{alignof(Item)}) : allocate(bytes);
  }

  std::span<Item> items_;
};

/// Any number of tasks of one type, to be run side by side when this is awaited.
template <class Results, class T>
class [[nodiscard("the tasks do not run until this is awaited")]] task_vector {
 public:
  using heddle_awaitable = void;

  explicit task_vector(std::vector<task<T>> tasks) : tasks_{std::move(tasks)} {
    if (tasks_.size() > arm_group::most_arms) throw_misuse("at most 4,294,967,295 tasks can run side by side");
    for (const task<T>& each : tasks_) each.require_frame();
  }

  class run {
   public:
    explicit run(std::vector<task<T>>& tasks) : tasks_{tasks}, arms_{tasks.size()}, results_{tasks.size()} {}

    // With no tasks there is nothing to fork, but the await still counts against the time slice.
    bool call(promise_base& frame) {
      throw_if_cancelled();
      const fiber::heritage parent = this_runner->current->bequeath();
      for (std::size_t i = 0; i < tasks_.size(); ++i) {
        group_.load(arms_.items()[i], parent, tasks_[i].release(), results_.items()[i]);
      }
      if (!tasks_.empty()) return group_.fork<Results::policy>(frame, arms_.items());
      this_runner->next = &frame;
      return false;
    }

    auto await_resume() {
      group_.raise_failure();
      bool any_has_value = false;
      for (const outcome<T>& result : results_.items()) any_has_value = any_has_value || result.has_value();
      Results::check(any_has_value);
      if constexpr (std::is_same_v<arm_result<Results, T>, std::monostate>) {
        for (outcome<T>& result : results_.items()) result.take();
      } else {
        std::vector<arm_result<Results, T>> values;
        values.reserve(results_.items().size());
        for (outcome<T>& result : results_.items()) values.push_back(Results::take(result));
        return values;
      }
    }

   private:
    std::vector<task<T>>& tasks_;
    block_array<arm> arms_;
    block_array<outcome<T>> results_;
    arm_group group_{*this_runner->current, arms_.items(), Results::policy};
  };

  run awaiter() { return run{tasks_}; }

 private:
  std::vector<task<T>> tasks_;
};

template <class T>
inline constexpr bool is_task_vector = false;
template <class T>
inline constexpr bool is_task_vector<std::vector<task<T>>> = true;

template <class... Work>
concept arm_list = sizeof...(Work) > 0 && (!is_task_vector<std::remove_cvref_t<Work>> && ...);

}  // namespace heddle::detail
