#pragma once

#include <utility>
#include <variant>
#include <vector>

#include <heddle/flow/task_set.hpp>

namespace heddle {
namespace detail {

/// What `when_all` makes of its arms' outcomes.
struct all_results {
  static constexpr auto policy = arm_group::policy::all;

  template <class T>
  static decltype(auto) take(outcome<T>& result) {
    return result.take();
  }
  static std::monostate take(outcome<void>& result) {
    result.take();
    return {};
  }

  static void check(bool /*any_has_value*/) noexcept {}
};

}  // namespace detail

/// Runs the work side by side, and gives a tuple of the results, with `std::monostate` for `void`. It ends only when
/// all have. A failure cancels the rest and is rethrown; a later one goes to `on_error`. Cancellation reaches all.
template <class... Work>
  requires detail::arm_list<Work...>
[[gnu::always_inline]] inline auto when_all(Work&&... work) {
  return detail::task_tuple<detail::all_results, detail::work_result<Work>...>{
      detail::as_task(std::forward<Work>(work))...};
}

/// Gives a `std::vector<T>` in the same order, or nothing for `task<>`.
template <class T>
auto when_all(std::vector<task<T>>&& tasks) {
  return detail::task_vector<detail::all_results, T>{std::move(tasks)};
}

template <class T>
auto when_all(const std::vector<task<T>>& /*tasks*/) {
  static_assert(detail::never<T>, "heddle: when_all uses up its tasks, so pass the vector with std::move");
  return when_all(std::vector<task<T>>{});
}

}  // namespace heddle
