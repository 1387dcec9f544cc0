#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <variant>

#include <heddle/core/fork_site.hpp>
#include <heddle/core/task.hpp>

namespace heddle {
namespace detail {

template <class Fn>
using join_result = std::conditional_t<std::is_void_v<std::invoke_result_t<Fn&>>, std::monostate,
                                       std::remove_cvref_t<std::invoke_result_t<Fn&>>>;

template <class Fn>
[[gnu::always_inline]] inline join_result<Fn> call_for_join(Fn& fn) {
  static_assert(!native_awaitable<std::invoke_result_t<Fn&>>,
                "heddle: join takes plain functions; for tasks use when_all");
  if constexpr (std::is_void_v<std::invoke_result_t<Fn&>>) {
    fn();
    return {};
  } else {
    return fn();
  }
}

/// For a stolen call whose sibling has failed, so that its own failure can only be reported.
void report_unreceived(outcome_base& ended) noexcept;

/// Its outcome exists only if it is stolen, so that an unstolen call costs as little as can be.
template <class Fn>
class offered_function : public offered_call {
 public:
  explicit offered_function(Fn& fn) noexcept : offered_call{&run_stolen}, fn_{fn} {}
  offered_function(const offered_function&) = delete;
  ~offered_function() {}  // NOLINT(modernize-use-equals-default): the union forbids it.

  [[gnu::noinline]] join_result<Fn> take_from_thief(fork_site& site) {
    site.await_stolen(*this);
    const ended_outcome ended{&result_};
    return ended->take();
  }

  /// Takes the call back unrun, or waits for its thief.
  [[gnu::noinline]] void abandon(fork_site& site) noexcept {
    if (site.calls.take_back()) return;
    site.await_stolen(*this);
    report_unreceived(*ended_outcome{&result_});
  }

 private:
  using stored = outcome<join_result<Fn>>;
  using ended_outcome = destroying_pointer<stored>;

  static void run_stolen(offered_call& call) noexcept {
    auto& self = static_cast<offered_function&>(call);
    stored& result = *::new (&self.result_) stored;
    try {
      result.set_from([&] { return call_for_join(self.fn_); });
    } catch (...) {
      result.fail();
    }
  }

  Fn& fn_;
  union {
    stored result_;
  };
};

inline fork_site* this_fork_site() noexcept { return this_runner != nullptr ? this_runner->forks : nullptr; }

using range_function = void (*)(void* context, std::uint64_t first, std::uint64_t last);
void run_in_parallel(std::uint64_t count, std::uint64_t grain, range_function run, void* context);

}  // namespace detail

/// Calls both functions and gives their results as a pair, with `std::monostate` for `void`. On a pool's thread they
/// may run in parallel; anywhere else they run in turn. If `first` throws, `second` is skipped unless it has begun.
/// Either way it returns or throws only when neither is running.
template <class First, class Second>
std::pair<detail::join_result<First>, detail::join_result<Second>> join(First&& first, Second&& second) {
  detail::fork_site* const site = detail::this_fork_site();
  if (site == nullptr) return {detail::call_for_join(first), detail::call_for_join(second)};

  detail::offered_function<std::remove_reference_t<Second>> offered{second};
  if (!site->calls.has_room(1)) [[unlikely]] {
    site->calls.reserve(1);
  }
  site->offer(site->calls, 1, [&](std::size_t) -> detail::offered_call* { return &offered; });
  auto first_result = [&]() __attribute__((always_inline)) {
    try {
      return detail::call_for_join(first);
    } catch (...) {
      offered.abandon(*site);
      throw;
    }
  }();
  if (!site->calls.take_back()) [[unlikely]] {
    return {std::move(first_result), offered.take_from_thief(*site)};
  }
  return {std::move(first_result), detail::call_for_join(second)};
}

struct parallel_options {
  /// How many indices one worker takes at a time. Zero tunes it, as the loop runs, to some microseconds' worth.
  std::size_t grain = 0;
};

/// Calls `fn(index)` for each index from `first` up to but not including `last`: in parallel on a pool's thread, and
/// in order anywhere else. It may be nested. After an exception no further batch begins, and the exception is rethrown
/// once nothing is running.
template <std::integral First, std::integral Last, class Fn>
void parallel_for(First first, Last last, Fn&& fn, const parallel_options& options = {}) {
  // With a signed start, such as a literal 0, and an unsigned end, the indices are unsigned.
  using index = std::common_type_t<First, Last>;
  static_assert(!detail::native_awaitable<std::invoke_result_t<Fn&, index>>,
                "heddle: parallel_for takes a plain function; for tasks use when_all");
  if (std::cmp_greater_equal(first, last)) return;
  if (!std::in_range<index>(first)) detail::throw_misuse("parallel_for got a negative start and an unsigned end");

  const auto base = static_cast<std::uint64_t>(+first);
  auto run_range = [&fn, base](std::uint64_t from, std::uint64_t to) {
    const auto end = static_cast<index>(base + to);
    for (auto at = static_cast<index>(base + from); at < end; ++at) static_cast<void>(fn(index{at}));
  };
  detail::run_in_parallel(
      static_cast<std::uint64_t>(+last) - base, options.grain,
      [](void* context, std::uint64_t from, std::uint64_t to) {
        (*static_cast<decltype(run_range)*>(context))(from, to);
      },
      &run_range);
}

}  // namespace heddle
