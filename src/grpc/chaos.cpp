#include "grpc/chaos.hpp"

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <random>
#include <stdexcept>

#include <fmt/format.h>

#include "core/chaos_settings.hpp"
#include "core/platform.hpp"

namespace heddle {
namespace detail::rpc {
namespace {

using failure_rules = chaos_rules<chaos::rpc_failure>;

struct fault_table {
  /// Each method has its own, so that what befalls its calls does not depend on other methods' traffic.
  struct history {
    std::mt19937_64 random;
    std::uint64_t failures = 0;
  };

  failure_rules rules;
  std::map<std::string_view, history> histories;
};

struct fault_settings {
  fault_table& of(rpc_side side) { return sides.at(static_cast<std::size_t>(side)); }

  void replace(rpc_side side, failure_rules rules, std::string_view setting) {
    if (!rules.empty()) {
      announce_chaos(side == rpc_side::server ? "failing gRPC calls served" : "failing gRPC calls made", setting);
    }
    of(side) = {std::move(rules), {}};
    has_fault_rules.store(!sides[0].rules.empty() || !sides[1].rules.empty());
  }

  std::mutex mutex;
  std::array<fault_table, 2> sides;
};

/// gRPC's logs write a method with a slash in front.
std::string rule_name(std::string_view method) { return std::string{method.substr(method.starts_with('/') ? 1 : 0)}; }

failure_rules parse_failures(std::string_view source, std::string_view list) {
  constexpr std::string_view form =
      "write method=count:before:after, with -1 for any count, and two whole percentages that add up to 100 at most";
  failure_rules rules;
  for (const chaos_entry& entry : parse_chaos_list(source, list, form)) {
    const auto number = [&](std::size_t field) {
      const std::optional<std::uint64_t> parsed = parse_whole_number(entry.fields[field]);
      if (!parsed) entry.reject(form);
      return *parsed;
    };
    if (entry.fields.size() != 3 || number(1) > 100 || number(2) > 100 - number(1)) entry.reject(form);
    chaos::rpc_failure& rule = rules[rule_name(entry.name)];
    rule = {.before = static_cast<double>(number(1)) / 100, .after = static_cast<double>(number(2)) / 100};
    if (entry.fields[0] != "-1") rule.count = number(0);
  }
  return rules;
}

/// Starts from the environment, and lives as long as the process.
fault_settings& the_fault_settings() {
  static fault_settings& settings = *[] {
    auto made = std::make_unique<fault_settings>();
    for (const auto& [side, variable] :
         {std::pair{rpc_side::server, "HEDDLE_CHAOS_GRPC"}, std::pair{rpc_side::client, "HEDDLE_CHAOS_GRPC_CLIENT"}}) {
      const char* const list = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): Heddle sets none.
      if (list != nullptr) made->replace(side, parse_failures(variable, list), list);
    }
    return made.release();
  }();
  return settings;
}

}  // namespace

std::atomic<bool> has_fault_rules{false};

void prepare_process() {
  refuse_if_simulated("gRPC");
  the_fault_settings();
}

fault draw_from_rules(rpc_side side, const method_info& method) noexcept {
  fault_settings& settings = the_fault_settings();
  const std::scoped_lock lock{settings.mutex};
  fault_table& table = settings.of(side);
  const std::string_view own_name = method.name().substr(method.service().size() + 1);
  const auto* const rule = find_chaos_rule(table.rules, table.rules.contains(method.name()) ? method.name() : own_name);
  if (rule == nullptr) return fault::none;

  const auto [place, is_new] = insist([&] { return table.histories.try_emplace(method.name()); });
  fault_table::history& past = place->second;
  if (is_new) past.random.seed(chaos_seed_for(method.name()));
  const double drawn = std::uniform_real_distribution{}(past.random);
  if (past.failures == rule->count || drawn >= rule->before + rule->after) return fault::none;
  ++past.failures;
  return drawn < rule->before ? fault::before : fault::after;
}

grpc::Status injected_status(fault injected) {
  return {grpc::UNAVAILABLE, injected == fault::before ? "injected failure, before the request arrived"
                                                       : "injected failure, after the request was handled"};
}

}  // namespace detail::rpc

void chaos::set_rpc_failure(std::string_view method, const rpc_failure& failure, rpc_side side) {
  constexpr double certainty = 1 + 1e-9;  // Allows for rounding in the sum.
  if (method.empty() || !(failure.before >= 0 && failure.after >= 0 && failure.before + failure.after <= certainty)) {
    throw std::invalid_argument{
        fmt::format("heddle: set_rpc_failure needs a method, and two chances from 0 that add up to 1 at most; got "
                    "{:?}, {} and {}",
                    method, failure.before, failure.after)};
  }
  auto& settings = detail::rpc::the_fault_settings();
  const std::scoped_lock lock{settings.mutex};
  auto rules = settings.of(side).rules;
  rules[detail::rpc::rule_name(method)] = failure;
  settings.replace(side, std::move(rules),
                   fmt::format("{}={}:{:g}:{:g}", method, failure.count ? std::to_string(*failure.count) : "-1",
                               100 * failure.before, 100 * failure.after));
}

void chaos::set_rpc_failures(std::string_view list, rpc_side side) {
  auto& settings = detail::rpc::the_fault_settings();
  const std::scoped_lock lock{settings.mutex};
  settings.replace(side, detail::rpc::parse_failures("set_rpc_failures", list), list);
}

void chaos::clear_rpc_failures() {
  for (const rpc_side side : {rpc_side::server, rpc_side::client}) set_rpc_failures("", side);
}

}  // namespace heddle
