#pragma once

#include <memory>

#include <gtest/gtest.h>

#include <heddle/core/atomic.hpp>

namespace heddle::model {

/// A few threads around one structure. It is built afresh for each execution that the checker tries.
class scenario {
 public:
  static constexpr unsigned most_threads = 3;

  virtual ~scenario() = default;

  /// Called once for each index below `most_threads`, concurrently.
  virtual void run_thread(unsigned index) = 0;
  /// Called when all threads have ended.
  virtual void verify() = 0;
};

inline bool are_light_fences_allowed = false;

/// Lives for a test that needs them. Relacy's heavy fence orders everything, which would hide other faults.
struct with_light_fences {
  with_light_fences() { are_light_fences_allowed = true; }
  ~with_light_fences() { are_light_fences_allowed = false; }
};

/// Fails the execution unless `holds`.
inline void require(bool holds, const char* rule, site where = site::current()) {
  if (!holds) rl::ctx().fail_test(rule, rl::test_result_user_assert_failed, place(where));
}

/// Memory that is not atomic. Two accesses that race fail the execution, and so does one after its destruction.
class plain {
 public:
  [[nodiscard]] int get(site where = site::current()) const { return value_(place(where)); }
  void set(int value, site where = site::current()) { value_(place(where)) = value; }
  void increment(site where = site::current()) { set(get(where) + 1, where); }

 private:
  rl::var<int> value_{0};
};

using scenario_factory = std::unique_ptr<scenario> (*)();

/// Tries every execution with few preemptions, and then many random ones, the same ones each time. Fails on a data
/// race, a broken `require`, a deadlock, a use after destruction or a leak, and lists the steps that led there.
testing::AssertionResult explore(scenario_factory make, const weakening* fault);

template <class Scenario>
testing::AssertionResult holds(const weakening* fault = nullptr) {
  return explore([]() -> std::unique_ptr<scenario> { return std::make_unique<Scenario>(); }, fault);
}

/// Shows that a scenario can notice a fault, and that the code needs the order that it asks for.
template <class Scenario>
bool breaks_with_weaker(access kind, std::string_view function) {
  const weakening fault{function, kind};
  return !holds<Scenario>(&fault);
}

}  // namespace heddle::model
