#include "patterns/trial.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <random>
#include <thread>
#include <vector>

namespace bench::patterns {
namespace {

using real_seconds = std::chrono::duration<double>;

/// `count` requests, whose arrivals are scaled to end after `length`.
std::vector<request> make_requests(const load& offered, std::size_t count, real_seconds length) {
  std::mt19937_64 random{1};
  std::discrete_distribution<int> kind{1 - offered.heavy_share - offered.storing_share, offered.heavy_share,
                                       offered.storing_share};
  std::exponential_distribution<double> gap;
  std::vector<double> instants((count + offered.burst - 1) / offered.burst);
  double last = 0;
  for (double& instant : instants) instant = last += gap(random);

  std::vector<request> requests(count);
  for (std::size_t i = 0; i < count; ++i) {
    requests[i].kind = static_cast<request_kind>(kind(random));
    requests[i].text = std::to_string(random());
    requests[i].due = std::chrono::duration_cast<wall_clock::duration>(length * instants[i / offered.burst] / last);
  }
  return requests;
}

/// Serves the requests, checks them, and gives the time from which they were due.
wall_clock::time_point serve_all(const arrangement& tried, std::size_t threads, std::vector<request>& requests) {
  wall_clock::time_point start;
  tried.serve(threads, [&](const submit_request& submit) {
    // By default the kernel may wake a sleeper 50 microseconds late, which would count as the service's delay.
    checked(prctl(PR_SET_TIMERSLACK, 1), "prctl");
    start = wall_clock::now();
    for (request& each : requests) {
      std::this_thread::sleep_until(start + each.due);
      submit(each);
    }
    checked(prctl(PR_SET_TIMERSLACK, 0), "prctl");
  });
  expect(std::ranges::all_of(requests, &request::is_answered_rightly), "each request is answered once, and rightly");
  return start;
}

double rate_served(const std::vector<request>& requests, wall_clock::time_point start) {
  const auto end = std::ranges::max_element(requests, {}, &request::answered_at)->answered_at;
  return static_cast<double>(requests.size()) / real_seconds{end - start}.count();
}

}  // namespace

figures run_trial(const arrangement& tried, const load& offered, const trial_settings& settings) {
  const real_seconds mean_work = piece_time * (1 + offered.heavy_share * (heavy_pieces - 1));
  const double rate = settings.utilisation * static_cast<double>(settings.threads) / mean_work.count();
  const auto count = std::max(std::size_t{100}, static_cast<std::size_t>(rate * settings.seconds));

  std::vector<request> flood = make_requests(offered, count / 2, {});
  const double peak = rate_served(flood, serve_all(tried, settings.threads, flood));

  std::vector<request> requests = make_requests(offered, count, real_seconds{static_cast<double>(count) / rate});
  const auto start = serve_all(tried, settings.threads, requests);
  std::vector<std::chrono::nanoseconds> light;
  std::vector<std::chrono::nanoseconds> slow;
  for (const request& each : requests) {
    (each.kind == request_kind::light ? light : slow).push_back(each.answered_at - (start + each.due));
  }
  return {offered.name,
          tried.name,
          rate,
          rate_served(requests, start),
          peak,
          {microseconds_at(500, light), microseconds_at(990, light), microseconds_at(999, light)},
          slow.empty() ? std::nullopt : std::optional{microseconds_at(990, slow)}};
}

}  // namespace bench::patterns
