#include "core/chaos_delay.hpp"

#include <cstdlib>
#include <random>
#include <stdexcept>

#include <fmt/format.h>

#include <heddle/core/chaos.hpp>

#include "core/chaos_settings.hpp"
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

class delay_table {
 public:
  /// If the environment's list is malformed, every call throws.
  static delay_table& instance() {
    static auto* const table = new delay_table;
    return *table;
  }

  void replace(chaos_rules<delay_rule> rules) noexcept {
    const spin_lock::guard guard{lock_};
    rules_.swap(rules);
    has_rules.store(!rules_.empty());
    replacements_.fetch_add(1);
    wake_sleepers(&replacements_);
  }

  void set(std::string_view name, const delay_rule& rule) {
    const spin_lock::guard guard{lock_};
    rules_.insert_or_assign(std::string{name}, rule);
    has_rules.store(true);
  }

  void hold_back(std::string_view name, clock::time_point queued) noexcept {
    const std::uint32_t seen = replacements_.load();
    const clock::time_point until = queued + draw(name);
    while (until != queued && clock::now() < until && replacements_.load() == seen)
      sleep_on(replacements_, seen, until);
  }

 private:
  delay_table() {
    const char* list = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): Heddle never sets variables.
    if (list != nullptr) rules_ = parse_delays(variable, list);
    if (!rules_.empty()) announce_chaos(fault, list);
    hold_across_fork(lock_);
    has_rules.store(!rules_.empty());
  }

  clock::duration draw(std::string_view name) noexcept {
    const spin_lock::guard guard{lock_};
    delay_rule* const rule = find_chaos_rule(rules_, name);
    return rule != nullptr ? rule->draw() : clock::duration::zero();
  }

  spin_lock lock_;
  chaos_rules<delay_rule> rules_;
  std::atomic<std::uint32_t> replacements_{0};
};

}  // namespace

constinit std::atomic<bool> has_rules{false};

void load_environment() { delay_table::instance(); }

void hold_back(label name, std::int64_t stamp) noexcept {
  delay_table::instance().hold_back(insist([&] { return name.text(); }), time_at(stamp));
}

}  // namespace detail::chaos_delay

void chaos::set_delay(std::string_view name, time_span least, time_span most) {
  using namespace detail::chaos_delay;
  using microseconds = std::chrono::duration<double, std::micro>;
  const std::string entry =
      fmt::format("{}={}:{}", name, microseconds{least.get()}.count(), microseconds{most.get()}.count());
  if (name.empty() || least.get() < clock::duration::zero() || least.get() > most.get() || most.get() > longest_delay) {
    detail::chaos_entry{"chaos::set_delay", entry, name, {}}.reject("give a name, and 0 <= least <= most <= a minute");
  }
  delay_table::instance().set(name, {least.get(), most.get(), std::mt19937_64{detail::chaos_seed_for(name)}});
  detail::announce_chaos(fault, entry);
}

void chaos::set_delays(std::string_view list) {
  using namespace detail::chaos_delay;
  delay_table& table = delay_table::instance();
  auto rules = parse_delays("chaos::set_delays", list);
  if (!rules.empty()) detail::announce_chaos(fault, list);
  table.replace(std::move(rules));
}

void chaos::clear_delays() { set_delays({}); }

}  // namespace heddle
