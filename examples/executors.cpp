// Loops, periodic jobs, and modules on lanes.

#include <iostream>
#include <map>
#include <string>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;

namespace {

bool post_and_stop() {
  // snippet: posting
  heddle::loop io{"io", {.max_queued = 1000}};
  int beats = 0;  // Touched only on the loop, so it needs no lock.
  io.post("node.beat", [&] { ++beats; });
  io.post("node.beat", [&] { ++beats; }, heddle::priority::high);
  if (!io.try_post("query", [] {})) std::cout << "too busy\n";
  heddle::timer retry = io.post_after(1h, "retry", [&] { beats = -1; });
  retry.cancel();
  io.stop();  // Runs what it has accepted.
  // end snippet
  return beats == 2;
}

// snippet: periodic
heddle::task<int> sweep_three_times(heddle::loop& io) {
  int sweeps = 0;
  heddle::periodic sweeper = io.every(2ms, "sweep", [&] { ++sweeps; }, {.first_after = 0s, .jitter = 1ms});
  while (sweeps < 3) co_await heddle::sleep_for(1ms);
  co_await sweeper.stop();
  co_return sweeps;
}
// end snippet

// snippet: modules
class inventory {
 public:
  void add(const std::string& item, int count) { counts_[item] += count; }
  int count_of(const std::string& item) { return counts_[item]; }

 private:
  std::map<std::string, int> counts_;
};

class shop {
 public:
  explicit shop(heddle::module_ref<inventory> stock) : stock_{std::move(stock)} {}

  heddle::task<bool> has(std::string item) { co_return co_await stock_.call(&inventory::count_of, item) > 0; }

 private:
  heddle::module_ref<inventory> stock_;
};

using layout = heddle::lanes<heddle::lane<"inventory", inventory>>;  // The shop has no lane, so it lives on `io`.

bool has_apples(heddle::loop& io) {
  layout threads{io, {.per_lane = {{"inventory", {.max_queued = 100}}}}};
  const auto front = threads.make<shop>(threads.ref<inventory>());
  const auto stock = threads.make<inventory>();
  stock.post(&inventory::add, "apple", 3);
  return heddle::block_on(io, front.call("shop.has", &shop::has, "apple"));
}
// end snippet

}  // namespace

int main() {
  heddle::loop io{"io"};
  const bool is_right = post_and_stop() && heddle::block_on(io, sweep_three_times(io)) >= 3 && has_apples(io);
  std::cout << heddle::to_table(io.stats());
  return is_right ? 0 : 1;
}
