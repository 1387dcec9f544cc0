#include "resp/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "resp/handlers.hpp"
#include "resp/words.hpp"

namespace control_plane::resp {
namespace {

using verb = kv_operation::verb;
constexpr std::size_t any = max_arguments;

// Searched in order, so the busiest come first.
constexpr std::array commands{
    command{"get", 2, 2, verb::get},
    command{"set", 3, 3, verb::set},
    command{"incr", 2, 2, verb::increment},
    command{"del", 2, any, verb::erase},
    command{"ping", 1, 2, {}, handlers::ping, true},
    command{"echo", 2, 2, {}, handlers::echo},
    command{"node.beat", 2, 2, {}, handlers::node_beat},
    command{"node.list", 1, 1, {}, handlers::node_list},
    command{"task.add", 2, any, {}, handlers::task_add},
    command{"task.query", 1, any, {}, handlers::task_query},
    command{"publish", 3, 3, {}, handlers::publish},
    command{"subscribe", 2, any, {}, handlers::subscribe, true},
    command{"unsubscribe", 1, any, {}, handlers::unsubscribe, true},
    command{"stats", 1, 1, {}, handlers::stats},
    command{"info", 1, 1, {}, handlers::stats},  // The one reply that redis-cli shows on a terminal unescaped.
    command{"quit", 1, any, {}, handlers::quit, true},
    command{"command", 1, any, {}, handlers::describe_commands},
    command{"config", 2, any, {}, handlers::config},
    command{"post", 1, any, {}, handlers::reject_http},
    command{"host:", 1, any, {}, handlers::reject_http},
};

const command* named(std::string_view word) {
  const auto* found = std::ranges::find_if(commands, [word](const command& known) { return spells(word, known.name); });
  return found == commands.end() ? nullptr : found;
}

bool takes(const command& known, request words) {
  return words.size() >= known.least_words && words.size() <= known.most_words;
}

std::string explain_unknown(request words) {
  constexpr std::size_t enough_shown = 128;
  std::string shown;
  for (const std::string_view argument : words.subspan(1)) {
    if (shown.size() >= enough_shown) break;
    shown += quote(argument) + ' ';
  }
  return fmt::format("unknown command {}, with args beginning with: {}", quote(words[0]), shown);
}

}  // namespace

const command* find_command(request words, const client& from) {
  const command* known = named(words[0]);
  if (known == nullptr || !takes(*known, words)) return nullptr;
  return known->while_subscribed || !from.subscribed.active() ? known : nullptr;
}

std::string explain_rejection(request words) {
  const command* known = named(words[0]);
  if (known == nullptr) return explain_unknown(words);
  if (known->batched == verb::set && words.size() > known->most_words) {
    return fmt::format("syntax error: SET option {} is not supported", quote(words[known->most_words]));
  }
  if (!takes(*known, words)) return fmt::format("wrong number of arguments for '{}' command", known->name);
  return fmt::format("Can't execute '{}': only SUBSCRIBE / UNSUBSCRIBE / PING / QUIT are allowed in this context",
                     known->name);
}

}  // namespace control_plane::resp
