#pragma once

#include <heddle/heddle.hpp>

#include "resp/commands.hpp"

/// The commands that are not batched. Each gets a request of the right length, and either writes its reply or throws
/// `refusal` having written nothing.
namespace control_plane::resp::handlers {

heddle::task<> ping(client& from, request words);
heddle::task<> echo(client& from, request words);
heddle::task<> quit(client& from, request words);
heddle::task<> stats(client& from, request words);

heddle::task<> node_beat(client& from, request words);
heddle::task<> node_list(client& from, request words);
heddle::task<> task_add(client& from, request words);
heddle::task<> task_query(client& from, request words);

heddle::task<> subscribe(client& from, request words);
heddle::task<> unsubscribe(client& from, request words);
heddle::task<> publish(client& from, request words);

heddle::task<> describe_commands(client& from, request words);
heddle::task<> config(client& from, request words);
heddle::task<> reject_http(client& from, request words);

}  // namespace control_plane::resp::handlers
