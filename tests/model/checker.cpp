#include "model/checker.hpp"

namespace heddle::model {
namespace {

constexpr unsigned most_preemptions = 2;
constexpr rl::iteration_t random_executions = 50'000;

scenario_factory make_scenario = nullptr;

/// One suite serves every scenario, because Relacy takes seconds to compile for each.
struct suite : rl::test_suite<suite, scenario::most_threads> {
  void thread(unsigned index) const { running->run_thread(index); }
  void after() const { running->verify(); }

  std::unique_ptr<scenario> running = make_scenario();
};

}  // namespace

testing::AssertionResult explore(scenario_factory make, const weakening* fault) {
  make_scenario = make;
  active_weakening = fault;
  for (const auto search : {rl::sched_random, rl::sched_bound}) {  // The first is quicker to find a planted fault.
    rl::ostringstream report;  // Relacy's own kind, since it tracks `new` while it runs.
    std::ostream progress{nullptr};
    rl::test_params params;
    params.search_type = search;
    params.context_bound = most_preemptions;
    params.iteration_count = random_executions;
    params.output_stream = &report;
    params.progress_stream = &progress;
    if (!rl::simulate<suite>(params)) return testing::AssertionFailure() << report.str();
  }
  return testing::AssertionSuccess();
}

}  // namespace heddle::model
