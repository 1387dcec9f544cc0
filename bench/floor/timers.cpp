#include <array>
#include <chrono>
#include <memory>

#include <heddle/core/allocator.hpp>
#include <heddle/core/intrusive_list.hpp>

#include "floor/sides.hpp"
#include "loop/workloads.hpp"

namespace bench::bare {
namespace {

/// A `Loop` whose timers are only blocks on a list: none ever fires, and no other thread may touch one.
class listed_timers {
 public:
  struct entry : heddle::detail::list_link, heddle::detail::block_allocated {
    wall_clock::time_point deadline;
    std::array<void*, 4> call{};  // What to run, where, and under which name.
  };
  using timer = std::unique_ptr<entry>;

  static void post(auto function) { function(); }
  static timer make_timer() { return {}; }

  void arm(timer& handle, std::chrono::microseconds delay, auto /*function*/) {
    handle = std::make_unique<entry>();
    handle->deadline = wall_clock::now() + delay;
    slots_[static_cast<std::size_t>(delay.count()) % slots_.size()].push_back(*handle);
  }
  static bool cancel(timer& handle) { return handle->is_linked() && (handle->unlink(), true); }

 private:
  std::array<heddle::detail::intrusive_list<entry>, 8> slots_;
};

}  // namespace

double timers(effort amount) { return workload::timers<listed_timers>(amount); }

}  // namespace bench::bare
