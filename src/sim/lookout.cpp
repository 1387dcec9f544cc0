#include "sim/lookout.hpp"

#include <cstdio>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "observe/text.hpp"

namespace heddle::detail {

hang_lookout::hang_lookout(std::chrono::milliseconds patience)
    : patience_{patience}, thread_{start_thread("heddle-sim", [this] { watch(); })} {}

hang_lookout::~hang_lookout() {
  finished_.open();
  thread_.join();
}

void hang_lookout::note_failure(std::string reason) {
  const std::scoped_lock lock{failure_mutex_};
  failure_ = std::move(reason);
}

void hang_lookout::watch() noexcept {
  for (std::uint64_t seen = 0; !finished_.wait(clock::now() + patience_);) {
    if (const std::uint64_t now = progress.load(std::memory_order_relaxed); std::exchange(seen, now) != now) continue;
    constexpr const char* advice =
        "All its threads share a real one, so a wait on a std::mutex, std::future, std::condition_variable, "
        "std::thread or atomic cannot be simulated; use Heddle's own waits, sim::thread and sim::work. "
        "A loop that polls, as with try_recv, must call sim::work each time round";
    const std::scoped_lock lock{failure_mutex_};
    fmt::print(stderr, "heddle: the simulation of seed {} has taken no step for {}. {}\n{}", seed.load(),
               readable(patience_), advice, failure_.empty() ? "" : "It had already failed: " + failure_ + '\n');
    return;
  }
}

}  // namespace heddle::detail
