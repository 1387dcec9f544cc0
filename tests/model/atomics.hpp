#pragma once

// Stands in for the atomics of <heddle/core/atomic.hpp>, so that Relacy decides which thread runs next and which
// store each load sees.

// Not <relacy/relacy.hpp>, whose macros for `new`, `delete` and the memory orders break ordinary code.
#include <relacy/context.hpp>
// These need the one above.
#include <relacy/atomic.hpp>
#include <relacy/backoff.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <relacy/var.hpp>

#include <cstdint>
#include <source_location>
#include <string_view>

namespace heddle::model {

using site = std::source_location;

inline rl::debug_info place(const site& where = site::current()) {
  return {where.function_name(), where.file_name(), where.line()};
}

enum class access : std::uint8_t { load, store, update, fence };

/// A fault put in on purpose: one function's accesses of one kind are ordered one step more weakly than it asks.
struct weakening {
  std::string_view function;  ///< Part of its signature.
  access kind;
};

inline const weakening* active_weakening = nullptr;

inline rl::memory_order granted(rl::memory_order asked, access kind, const site& where) {
  if (active_weakening == nullptr || active_weakening->kind != kind ||
      !std::string_view{where.function_name()}.contains(active_weakening->function)) {
    return asked;
  }
  if (asked != rl::mo_seq_cst) return rl::mo_relaxed;
  if (kind == access::update) return rl::mo_acq_rel;
  return kind == access::load ? rl::mo_acquire : rl::mo_release;
}

}  // namespace heddle::model

namespace heddle::detail {

inline constexpr bool is_model_checked = true;

inline constexpr auto relaxed = rl::mo_relaxed;
inline constexpr auto acquire = rl::mo_acquire;
inline constexpr auto release = rl::mo_release;
inline constexpr auto acq_rel = rl::mo_acq_rel;
inline constexpr auto seq_cst = rl::mo_seq_cst;

template <class T>
class atomic {
  using order = rl::memory_order;
  using site = model::site;

 public:
  atomic() = default;
  atomic(T first) : value_{first} {}

  T load(order asked, site where = site::current()) const {
    return value_.load(model::granted(asked, model::access::load, where), model::place(where));
  }
  void store(T value, order asked, site where = site::current()) {
    value_.store(value, model::granted(asked, model::access::store, where), model::place(where));
  }

  T exchange(T value, order asked, site where = site::current()) {
    return update<rl::rmw_type_swap>(value, asked, where);
  }
  T fetch_add(T value, order asked, site where = site::current()) {
    return update<rl::rmw_type_add>(value, asked, where);
  }
  T fetch_sub(T value, order asked, site where = site::current()) {
    return update<rl::rmw_type_sub>(value, asked, where);
  }
  T fetch_and(T value, order asked, site where = site::current()) {
    return update<rl::rmw_type_and>(value, asked, where);
  }
  T fetch_or(T value, order asked, site where = site::current()) {
    return update<rl::rmw_type_or>(value, asked, where);
  }

  bool compare_exchange_weak(T& expected, T desired, order success, order failure, site where = site::current()) {
    return compare_exchange<true>(expected, desired, success, failure, where);
  }
  bool compare_exchange_strong(T& expected, T desired, order success, order failure, site where = site::current()) {
    return compare_exchange<false>(expected, desired, success, failure, where);
  }

  // A futex. Unlike Relacy's own it is no fence and never returns by itself, either of which could hide a lost wake-up.

  void sleep_while(T expected) const {
    rl::ctx().sched();
    if (value_.debug_value() == expected) {
      value_.wait(rl::ctx(), /*is_timed=*/false, /*allow_spurious_wakeup=*/false, model::place());
    } else {
      rl::yield(1, model::place());
    }
  }
  void wake(int most) const {
    rl::ctx().sched();
    value_.wake(rl::ctx(), most, model::place());
  }

 private:
  template <rl::rmw_type_e Kind>
  T update(T operand, order asked, const site& where) {
    return value_.rmw(rl::rmw_type_t<Kind>{}, operand, model::granted(asked, model::access::update, where),
                      model::place(where));
  }

  template <bool MayFail>
  bool compare_exchange(T& expected, T desired, order success, order failure, const site& where) {
    const order given = model::granted(success, model::access::update, where);
    if (given != success) failure = model::granted(failure, model::access::update, where);
    return value_.compare_exchange(rl::bool_t<MayFail>{}, expected, desired, given,
                                   failure == acq_rel ? acquire : failure, model::place(where));
  }

  mutable rl::atomic<T> value_;
};

}  // namespace heddle::detail
