#pragma once

#include <cstddef>
#include <heddle/heddle.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "modules/cluster.hpp"
#include "resp/reply_sender.hpp"
#include "resp/request_reader.hpp"
#include "resp/subscription.hpp"

namespace control_plane::resp {

/// What the commands of one connection work with.
struct client {
  client(cluster& served, heddle::tcp_stream& stream, heddle::time_span stall_timeout)
      : modules{served}, sender{stream, stall_timeout}, subscribed{served.channels, sender} {}

  cluster& modules;
  reply_sender sender;
  subscription subscribed;
  bool leaving = false;  // No further request is answered.
};

struct command {
  std::string_view name;
  std::size_t least_words;  // Both count the name.
  std::size_t most_words;
  /// A command either joins a batch for the key-value store or has a function that writes its reply.
  std::optional<kv_operation::verb> batched{};
  heddle::task<> (*run)(client&, request) = nullptr;
  bool while_subscribed = false;
};

/// The command that a request asks for, in any letter case. Null if there is none or it cannot run as asked.
const command* find_command(request words, const client& from);

/// The error for a request for which `find_command` gave null.
std::string explain_rejection(request words);

}  // namespace control_plane::resp
