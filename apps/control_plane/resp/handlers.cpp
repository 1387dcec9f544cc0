#include "resp/handlers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "modules/refusal.hpp"
#include "resp/words.hpp"

namespace control_plane::resp::handlers {
namespace {

// So that text typed without quotes means the same as with them.
std::string joined_arguments(request words) { return fmt::to_string(fmt::join(words.subspan(1), " ")); }

void write_count(client& to, std::size_t count) { to.sender.replies().integer(static_cast<std::int64_t>(count)); }

}  // namespace

heddle::task<> ping(client& from, request words) {
  reply_writer& replies = from.sender.replies();
  if (from.subscribed.active()) {
    replies.array(2);
    replies.bulk("pong");
    replies.bulk(words.size() > 1 ? words[1] : "");
  } else if (words.size() > 1) {
    replies.bulk(words[1]);
  } else {
    replies.status("PONG");
  }
  co_return;
}

heddle::task<> echo(client& from, request words) {
  from.sender.replies().bulk(words[1]);
  co_return;
}

heddle::task<> quit(client& from, request /*words*/) {
  from.sender.replies().status("OK");
  from.leaving = true;
  co_return;
}

heddle::task<> stats(client& from, request /*words*/) {
  from.sender.replies().bulk(heddle::to_table(heddle::snapshot()));
  co_return;
}

heddle::task<> node_beat(client& from, request words) {
  co_await from.modules.nodes.call("node.beat", &node_manager::beat, std::string{words[1]});
  from.sender.replies().status("OK");
}

heddle::task<> node_list(client& from, request /*words*/) {
  const std::vector<std::string> ids = co_await from.modules.nodes.call("node.list", &node_manager::list);
  from.sender.replies().array(ids.size());
  for (const std::string& id : ids) from.sender.replies().bulk(id);
}

heddle::task<> task_add(client& from, request words) {
  write_count(from, co_await from.modules.tasks.call("task.add", &task_manager::add, joined_arguments(words)));
}

heddle::task<> task_query(client& from, request words) {
  from.sender.send();  // Earlier replies need not wait for the scan.
  const task_matches matches =
      co_await from.modules.tasks.call("task.query", &task_manager::query, joined_arguments(words));
  reply_writer& replies = from.sender.replies();
  replies.array(2);
  write_count(from, matches.count);
  replies.array(matches.newest.size());
  for (const task_record& task : matches.newest) {
    replies.array(2);
    write_count(from, task.id);
    replies.bulk(task.description);
  }
}

heddle::task<> subscribe(client& from, request words) { return from.subscribed.subscribe(words.subspan(1)); }

heddle::task<> unsubscribe(client& from, request words) { return from.subscribed.unsubscribe(words.subspan(1)); }

heddle::task<> publish(client& from, request words) {
  write_count(from, co_await from.modules.channels.call("pubsub.publish", &publisher::publish, std::string{words[1]},
                                                        std::string{words[2]}));
}

// redis-cli asks when it starts, for its hints.
heddle::task<> describe_commands(client& from, request words) {
  if (words.size() > 1 && !spells(words[1], "docs")) {
    throw refusal{fmt::format("unknown subcommand {}: only COMMAND DOCS is supported", quote(words[1]))};
  }
  from.sender.replies().array(0);
  co_return;
}

// redis-benchmark asks whether data is saved to disk.
heddle::task<> config(client& from, request words) {
  using setting = std::pair<std::string_view, std::string_view>;
  static constexpr std::array settings{setting{"save", ""}, setting{"appendonly", "no"}};
  if (!spells(words[1], "get")) {
    throw refusal{fmt::format("unknown subcommand {}: only CONFIG GET is supported", quote(words[1]))};
  }
  if (words.size() < 3) throw refusal{"wrong number of arguments for 'config|get' command"};

  std::vector<std::string_view> found;
  for (const setting& known : settings) {
    const auto names_it = [&](std::string_view word) { return word == "*" || spells(word, known.first); };
    if (std::ranges::any_of(words.subspan(2), names_it)) found.insert(found.end(), {known.first, known.second});
  }
  from.sender.replies().array(found.size());
  for (const std::string_view text : found) from.sender.replies().bulk(text);
  co_return;
}

// Any web page can make a browser post to a loopback port, and the lines of its body would run as inline commands.
heddle::task<> reject_http(client& from, request /*words*/) {
  from.sender.replies().error("Protocol error: this looks like HTTP, and the server speaks RESP");
  from.leaving = true;
  co_return;
}

}  // namespace control_plane::resp::handlers
