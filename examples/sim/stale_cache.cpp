// A cache that can keep an old price for ever. Ordinary runs seldom show that; exploration finds it and replays it.
// HEDDLE_SEED=N tries only that seed.

#include <optional>
#include <print>
#include <stdexcept>
#include <string>

#include <heddle/heddle.hpp>
#include <heddle/sim.hpp>

using namespace std::chrono_literals;
namespace sim = heddle::sim;

namespace {

struct row {
  int price = 100;
  int version = 1;
};

class cache {
 public:
  explicit cache(bool checks_versions) : checks_versions_{checks_versions} {}

  void fill(row read) {
    if (!checks_versions_ || read.version >= newest_version_) price_ = read.price;
  }
  void invalidate(int version) {
    price_.reset();
    newest_version_ = version;
  }
  [[nodiscard]] std::optional<int> price() const { return price_; }

 private:
  bool checks_versions_;  // The cure.
  std::optional<int> price_;
  int newest_version_ = 0;
};

// snippet: race
heddle::task<> warm_cache(heddle::owned<row>& database, heddle::owned<cache>& prices) {
  const row read = co_await database.call([](row& stored) { return stored; });
  co_await prices.call(&cache::fill, read);  // A whole change of price may have happened since the read.
}

heddle::task<> change_price(heddle::owned<row>& database, heddle::owned<cache>& prices) {
  co_await heddle::sleep_for(10ms);
  const row written = co_await database.call([](row& stored) { return stored = {120, stored.version + 1}; });
  co_await prices.call(&cache::invalidate, written.version);
}
// end snippet

// Nothing here knows whether it is simulated.
void run_shop(bool checks_versions) {
  heddle::loop storage{"storage"};
  heddle::loop_pool clients{"client", 2};
  heddle::owned<row> database{storage};
  heddle::owned<cache> prices{storage, checks_versions};
  auto reader = heddle::spawn(clients[0], warm_cache(database, prices));
  heddle::block_on(clients[1], change_price(database, prices));
  reader.get();
  if (heddle::block_on(clients[0], prices.call(&cache::price)) == 100) throw std::runtime_error{"the cache is stale"};
}

void buggy_shop() { run_shop(false); }

template <class Run>
int count_stale(int runs, Run run) {
  int stale = 0;
  for (int i = 0; i < runs; ++i) {
    try {
      run();
    } catch (const std::runtime_error&) {
      ++stale;
    }
  }
  return stale;
}

// snippet: explore
constexpr sim::options busy_machine{.jitter = 15ms};

std::optional<std::uint64_t> find_failing_seed() {
  try {
    sim::explore(1000, buggy_shop, busy_machine);
    return std::nullopt;
  } catch (const sim::run_failed& failure) {
    return failure.seed();
  }
}
// end snippet

heddle::task<> report_over_a_partition() {
  // snippet: partition
  auto listener = heddle::tcp_listener::bind("10.0.0.1:80");  // Any address can be bound.
  sim::set_host(heddle::executor::current(), "10.0.0.2");
  auto client = co_await heddle::tcp_stream::connect("10.0.0.1:80");
  auto server = co_await listener.accept();
  heddle::buffered_reader lines{server};

  sim::partition cut{"10.0.0.1", "10.0.0.2"};
  co_await client.write_all("the price has changed\n");
  const auto early = co_await heddle::as_result(heddle::with_timeout(10min, lines.read_line()));  // Times out.
  cut.heal();
  const auto late = co_await lines.read_line();
  // end snippet
  if (early) throw std::logic_error{"a line crossed the partition"};
  std::println("after a partition of ten minutes: {}", late.value());
}

}  // namespace

int main() {
  std::println("on real threads: stale in {} of 20 runs", count_stale(20, buggy_shop));

  const std::optional<std::uint64_t> seed = find_failing_seed();
  if (!seed) {
    std::println("no seed that was tried shows the race");
    return 1;
  }
  const int replayed = count_stale(20, [&] { sim::run(*seed, buggy_shop, busy_machine); });
  std::println("with seed {}: stale in {} of 20 runs", *seed, replayed);

  sim::run(*seed, [] { run_shop(true); }, busy_machine);
  sim::explore(200, [] { run_shop(true); }, busy_machine);
  std::println("with versions checked: no seed fails");

  sim::run(1, [] { heddle::block_on(heddle::loop{"io"}, report_over_a_partition()); });
  return replayed == 20 ? 0 : 1;
}
