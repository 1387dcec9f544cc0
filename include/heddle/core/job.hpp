#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <heddle/core/allocator.hpp>
#include <heddle/core/label.hpp>
#include <heddle/core/priority.hpp>

// A job is a callable with its type erased, stored directly in an executor's queue.
namespace heddle::detail {

class executor_core;

/// Runs and destroys the callable at `payload`. Returns the payload's size.
using job_function = std::size_t (*)(void* payload) noexcept;

inline constexpr std::size_t payload_alignment = alignof(void*);
inline constexpr std::size_t max_inline_payload = 256;

/// On what terms an executor takes a job.
enum class admission : std::uint8_t {
  unless_stopping,
  if_room,       ///< Also refused while the queue is at its limit.
  with_ticket,   ///< The caller already holds a place under the limit.
  unless_ended,  ///< Continues work that was accepted earlier, and takes no place under the limit.
};

/// A job on its way to a queue. The callable stays at `source` unless the job is accepted.
struct job_request {
  job_function run;
  void (*move_to)(void* payload, void* source) noexcept;
  void* source;
  std::size_t size;
  label name;
  priority level;
  admission terms;
  bool is_one_word;  ///< The callable fits a pointer's place, and may be copied as bytes.
  std::uint8_t domain = any_domain;
  bool starts_task = false;
  std::int64_t due = 0;  ///< When the job should have been queued, in clock ticks; zero for now.
};

/// Counts the exception in flight against the running handler, and reports it to `on_error`.
void report_handler_failure() noexcept;

bool submit(executor_core& core, const job_request& request);

/// The quick way for a loop to post to itself: queues a job and returns where its payload goes. Null if `submit` is
/// needed.
void* reserve_local(executor_core& core, job_function run, std::size_t size, label name, priority level) noexcept;

template <class Fn>
struct job_type {
  static constexpr std::size_t size = (sizeof(Fn) + payload_alignment - 1) / payload_alignment * payload_alignment;

  static std::size_t run(void* payload) noexcept {
    Fn& fn = *std::launder(static_cast<Fn*>(payload));
    try {
      static_cast<void>(fn());
    } catch (...) {
      report_handler_failure();
    }
    fn.~Fn();
    return size;
  }

  static void move_to(void* payload, void* source) noexcept {
    ::new (payload) Fn(std::move(*static_cast<Fn*>(source)));
  }

  static job_request request(Fn& fn, label name, priority level, admission terms) noexcept {
    return {&run,
            &move_to,
            std::addressof(fn),
            size,
            name,
            level,
            terms,
            size == sizeof(void*) && std::is_trivially_copyable_v<Fn>};
  }
};

/// Stands in for a callable that is too big, too aligned or too risky to move in a queue.
template <class Fn>
struct boxed_callable {
  struct box : block_allocated_object {
    explicit box(auto&& source) : fn(std::forward<decltype(source)>(source)) {}
    Fn fn;
  };

  void operator()() { static_cast<void>(held->fn()); }

  std::unique_ptr<box> held;
};

template <class Fn>
bool submit_callable(executor_core& core, Fn&& fn, label name, priority level, admission terms) {
  using stored = std::decay_t<Fn>;
  using type = job_type<stored>;
  if constexpr (sizeof(stored) > max_inline_payload || alignof(stored) > payload_alignment ||
                !std::is_nothrow_move_constructible_v<stored>) {
    using boxed = boxed_callable<stored>;
    boxed box{std::make_unique<typename boxed::box>(std::forward<Fn>(fn))};
    if (submit_callable(core, std::move(box), name, level, terms)) return true;
    if constexpr (std::same_as<Fn, stored> && std::is_nothrow_move_constructible_v<stored>) {
      // A refused callable stays with the caller, who may try again.
      std::destroy_at(std::addressof(fn));
      std::construct_at(std::addressof(fn),
                        std::move(box.held->fn));  // NOLINT(bugprone-use-after-move): not if refused.
    }
    return false;
  } else if constexpr (!std::same_as<Fn, stored>) {
    stored copy(std::forward<Fn>(fn));
    return submit_callable(core, std::move(copy), name, level, terms);
  } else {
    if (void* payload = reserve_local(core, &type::run, type::size, name, level)) {
      ::new (payload) stored(std::forward<Fn>(fn));
      return true;
    }
    // With only a copy's address taken, the compiler builds the callable straight into the queue above.
    // NOLINTNEXTLINE(modernize-use-auto): it would always copy.
    std::conditional_t<std::is_trivially_copyable_v<stored>, stored, stored&&> source(std::forward<Fn>(fn));
    return submit(core, type::request(source, name, level, terms));
  }
}

}  // namespace heddle::detail
