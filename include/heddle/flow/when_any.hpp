#pragma once

#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <heddle/flow/task_set.hpp>

namespace heddle {
namespace detail {

/// What `when_any` makes of its arms' outcomes.
struct any_results {
  static constexpr auto policy = arm_group::policy::any;

  template <class T>
  static std::optional<std::remove_reference_t<T>> take(outcome<T>& result) {
    if (!result.has_value()) return std::nullopt;
    return result.take();
  }
  static bool take(outcome<void>& result) noexcept { return result.has_value(); }

  static void check(bool any_has_value) {
    if (!any_has_value) throw_cancelled();
  }
};

}  // namespace detail

/// Like `when_all`, but the first to end cancels the rest. Gives a tuple of optionals, with `bool` for `void`.
/// Every result that was made is kept, so more than one may be set. Throws `cancelled` only if none is.
template <class... Work>
  requires detail::arm_list<Work...>
auto when_any(Work&&... work) {
  return detail::task_tuple<detail::any_results, detail::work_result<Work>...>{
      detail::as_task(std::forward<Work>(work))...};
}

/// Gives a vector of optionals. Throws `std::logic_error` if there are no tasks.
template <class T>
auto when_any(std::vector<task<T>>&& tasks) {
  if (tasks.empty()) detail::throw_misuse("when_any needs at least one task, or it could never end");
  return detail::task_vector<detail::any_results, T>{std::move(tasks)};
}

template <class T>
auto when_any(const std::vector<task<T>>& /*tasks*/) {
  static_assert(detail::never<T>, "heddle: when_any uses up its tasks, so pass the vector with std::move");
  return when_any(std::vector<task<T>>{});
}

}  // namespace heddle
