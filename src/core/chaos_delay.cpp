#include "core/chaos_delay.hpp"

#include <cstdlib>
#include <random>
#include <stdexcept>

#include <fmt/format.h>

#include <heddle/core/chaos.hpp>

#include "core/chaos_settings.hpp"
#include "core/process_wide.hpp"
#include "core/simulation.hpp"

namespace heddle {
namespace detail::chaos_delay {
namespace {

constexpr std::chrono::microseconds longest_delay = std::chrono::minutes{1};
constexpr const char* variable = "HEDDLE_CHAOS_DELAY_US";
constexpr std::string_view fault = "delaying handlers (us)";

struct delay_rule {
  clock::duration draw() noexcept {
    const std::uint64_t bits = is_simulated() ? this_simulation->random() : random();
    return least + clock::duration{bits % static_cast<std::uint64_t>(ticks_of(most - least) + 1)};
  }

  clock::duration least;
  clock::duration most;
  std::mt19937_64 random;
};

chaos_rules<delay_rule> parse_delays(std::string_view source, std::string_view list) {
  constexpr std::string_view form = "write name=least:most in whole microseconds, as in node.beat=100:5000";
  chaos_rules<delay_rule> rules;
  for (const chaos_entry& entry : parse_chaos_list(source, list, form)) {
    const auto least = parse_whole_number(entry.fields.front());
    const auto most = parse_whole_number(entry.fields.back());
    if (entry.fields.size() != 2 || !least || !most) entry.reject(form);
    if (*least > *most) entry.reject("put the least delay first");
    if (*most > static_cast<std::uint64_t>(longest_delay.count())) entry.reject("a delay is a minute at most");
    rules.emplace(entry.name, delay_rule{std::chrono::microseconds{*least}, std::chrono::microseconds{*most},
                                         std::mt19937_64{chaos_seed_for(entry.name)}});
  }
  return rules;
}

chaos_rules<delay_rule> delays_from_environment() {
  const char* list = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): Heddle never sets variables.
  if (list == nullptr) return {};
  auto rules = parse_delays(variable, list);
  if (!rules.empty()) announce_chaos(fault, list);
  return rules;
}

/// A simulation's function runs again for each seed, and draws from that seed instead of the process's.
void announce(std::string_view setting) {
  static constinit std::atomic<bool> has_announced_simulated{false};
  if (!is_simulated()) {
    announce_chaos(fault, setting);
  } else if (!has_announced_simulated.exchange(true)) {
    fmt::print(stderr, "heddle: chaos is on in a simulation, {}: {:?}\n", fault, setting);
  }
}

}  // namespace

class table {
 public:
  /// The process's. Throws if the environment's list is malformed.
  table() : is_on_{has_rules} { replace(delays_from_environment()); }

  /// A simulation's, which begins as a copy.
  table(table& original, std::atomic<bool>& is_on) : is_on_{is_on} {
    const spin_lock::guard guard{original.lock};
    rules_ = original.rules_;
    is_on_.store(!rules_.empty());
  }

  static table& here() {
    // Making one has effects, so two threads must not race to. A user's thread is always the first here.
    static auto& real = process_wide<table>();
    if (!is_simulated()) return real;
    auto& own = this_simulation->delays;
    if (!own) own = std::make_shared<table>(real, this_simulation->has_delays);
    return *own;
  }

  void replace(chaos_rules<delay_rule> rules) noexcept {
    const spin_lock::guard guard{lock};
    rules_.swap(rules);
    is_on_.store(!rules_.empty());
    replacements_.fetch_add(1);
    wake_sleepers(&replacements_);
  }

  void set(std::string_view name, const delay_rule& rule) {
    const spin_lock::guard guard{lock};
    rules_.insert_or_assign(std::string{name}, rule);
    is_on_.store(true);
  }

  void hold_back(std::string_view name, clock::time_point queued) noexcept {
    const std::uint32_t seen = replacements_.load();
    const clock::time_point until = queued + draw(name);
    while (until != queued && clock::now() < until && replacements_.load() == seen)
      sleep_on(replacements_, seen, until);
  }

  spin_lock lock;

 private:
  clock::duration draw(std::string_view name) noexcept {
    const spin_lock::guard guard{lock};
    if (name == "heddle.dump" && !rules_.contains(name)) return {};  // A delayed dump would give up on the loop.
    delay_rule* const rule = find_chaos_rule(rules_, name);
    return rule != nullptr ? rule->draw() : clock::duration::zero();
  }

  std::atomic<bool>& is_on_;
  chaos_rules<delay_rule> rules_;
  std::atomic<std::uint32_t> replacements_{0};
};

constinit std::atomic<bool> has_rules{false};

void load_environment() { table::here(); }

void hold_back(label name, std::int64_t stamp) noexcept {
  table::here().hold_back(insist([&] { return name.text(); }), time_at(stamp));
}

}  // namespace detail::chaos_delay

void chaos::set_delay(std::string_view name, time_span least, time_span most) {
  using namespace detail::chaos_delay;
  using microseconds = std::chrono::duration<double, std::micro>;
  const std::string entry =
      fmt::format("{}={}:{}", name, microseconds{least.get()}.count(), microseconds{most.get()}.count());
  const detail::chaos_entry given{"chaos::set_delay", entry, name, {}};
  given.require_whole_name();
  if (name.empty() || least.get() < clock::duration::zero() || least.get() > most.get() || most.get() > longest_delay) {
    given.reject("give a name, and 0 <= least <= most <= a minute");
  }
  table::here().set(name, {least.get(), most.get(), std::mt19937_64{detail::chaos_seed_for(name)}});
  announce(entry);
}

void chaos::set_delays(std::string_view list) {
  using namespace detail::chaos_delay;
  table& delays = table::here();
  auto rules = parse_delays("chaos::set_delays", list);
  if (!rules.empty()) announce(list);
  delays.replace(std::move(rules));
}

void chaos::clear_delays() { set_delays({}); }

}  // namespace heddle
