#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include <fmt/format.h>

#include <heddle/sim.hpp>

#include "core/chaos_settings.hpp"
#include "sim/crash_note.hpp"
#include "sim/trial.hpp"

namespace heddle::sim::detail {
namespace {

using heddle::detail::verdict;

void require_usable(const options& chosen) {
  if (is_active()) throw std::logic_error{"heddle: a simulation cannot be started inside another"};
  const auto require = [](bool is_met, const char* rule) {
    if (!is_met) throw std::invalid_argument{fmt::format("heddle: in sim::options, {}", rule)};
  };
  const auto is_chance = [](double value) { return value >= 0 && value <= 1; };
  const network_options& network = chosen.network;
  require(chosen.cpus != 0, "cpus must be at least 1");
  require(chosen.jitter.get() >= clock::duration::zero(), "jitter may not be negative");
  require(network.least_latency.get() >= clock::duration::zero(), "least_latency may not be negative");
  require(network.least_latency.get() <= network.most_latency.get(), "least_latency may not exceed most_latency");
  require(is_chance(network.short_transfer_chance), "short_transfer_chance must be from 0 to 1");
  require(is_chance(network.reset_chance), "reset_chance must be from 0 to 1");
}

/// As one word for a shell.
std::string shell_word(std::string_view text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./=+-";
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) return std::string{text};
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string{"'\\''"} : std::string(1, letter);
  return word + '\'';
}

/// This process's command line, for a shell, after the delays that shape a run. With a `test`, it runs only that.
std::string own_command(const std::string& test) {
  constexpr std::string_view filter = "--gtest_filter=";
  const char* delays = std::getenv("HEDDLE_CHAOS_DELAY_US");  // NOLINT(concurrency-mt-unsafe): Heddle sets none.
  std::string command = delays != nullptr ? fmt::format("HEDDLE_CHAOS_DELAY_US={} ", shell_word(delays)) : "";
  command += shell_word(program_invocation_name);
  std::ifstream words{"/proc/self/cmdline"};
  std::string word;
  std::getline(words, word, '\0');
  while (std::getline(words, word, '\0')) {
    if (test.empty() || !word.starts_with(filter)) command += ' ' + shell_word(word);
  }
  return test.empty() ? command : command + ' ' + shell_word(std::string{filter} + test);
}

std::string headline(std::uint64_t seed, std::string_view reason) {
  return fmt::format("heddle: the simulation of seed {} failed: {}\n", seed, reason);
}

[[noreturn]] void throw_verdict(std::uint64_t seed, const verdict& found, const std::string& summary) {
  if (found.is_deadlock) throw deadlock{seed, summary + found.details};
  throw run_failed{seed, summary + found.details, found.error};
}

}  // namespace

void run(std::uint64_t seed, const std::function<void()>& fn, const options& chosen) {
  require_usable(chosen);
  heddle::detail::hang_lookout lookout;
  const verdict found = run_trial(seed, fn, chosen, lookout, [](verdict& /*so_far*/) {});
  if (found.error) std::rethrow_exception(found.error);
  if (!found.reason.empty()) throw_verdict(seed, found, headline(seed, found.reason));
}

void explore(std::uint64_t seeds, const std::function<void()>& fn, const options& chosen, test_status (*status)()) {
  require_usable(chosen);
  if (seeds == 0) throw std::invalid_argument{"heddle: sim::explore needs at least one seed"};
  const std::optional<std::uint64_t> replayed = heddle::detail::seed_from_environment();
  if (replayed) fmt::print(stderr, "heddle: trying only seed {}, as HEDDLE_SEED is set\n", *replayed);
  const test_status before = status();
  const std::string command = own_command(before.name);
  heddle::detail::hang_lookout lookout;
  heddle::detail::crash_note note;
  for (std::uint64_t tried = 0; tried < (replayed ? 1 : seeds); ++tried) {
    const std::uint64_t seed = replayed.value_or(tried + 1);
    const std::string replay = fmt::format("replay it with: HEDDLE_SEED={} {}\n", seed, command);
    note.text = headline(seed, "it crashed") + replay;
    const verdict found = run_trial(seed, fn, chosen, lookout, [&](verdict& so_far) {
      if (so_far.reason.empty() && status().failures != before.failures) so_far.reason = "a test's check did not hold";
      if (!so_far.reason.empty()) fmt::print(stderr, "{}{}", headline(seed, so_far.reason), replay);
    });
    if (!found.reason.empty()) throw_verdict(seed, found, headline(seed, found.reason) + replay);
  }
}

}  // namespace heddle::sim::detail
