#include "resp/subscription.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

namespace control_plane::resp {

void subscription::leave() {
  if (std::exchange(known_to_publisher_, false)) channels_.post("pubsub.forget", &publisher::forget, mailbox_);
}

heddle::task<> subscription::subscribe(std::span<const std::string_view> names) {
  known_to_publisher_ = true;
  co_await channels_.call("pubsub.subscribe", &publisher::subscribe, mailbox_,
                          std::vector<std::string>(names.begin(), names.end()));
  write_notices();
}

heddle::task<> subscription::unsubscribe(std::span<const std::string_view> names) {
  if (names.empty() && !active()) {
    reply_writer& replies = sender_.replies();
    replies.array(3);
    replies.bulk("unsubscribe");
    replies.null();
    replies.integer(0);
    co_return;
  }
  known_to_publisher_ = true;
  co_await channels_.call("pubsub.unsubscribe", &publisher::unsubscribe, mailbox_,
                          std::vector<std::string>(names.begin(), names.end()));
  write_notices();
}

heddle::task<> subscription::forward() {
  while (!mailbox_->overflowed()) {
    co_await mailbox_->ready();
    write_notices();
    co_await sender_.flush();  // Meanwhile messages wait in the mailbox, where they are shared and counted.
  }
}

void subscription::finish() {
  leave();
  write_notices();
  if (!mailbox_->overflowed()) return;
  sender_.replies().error(fmt::format(
      "subscriber too slow: its unread messages passed the limit of {} bytes and were dropped", mailbox::max_bytes));
}

void subscription::write_notices() {
  reply_writer& replies = sender_.replies();
  for (const notice& next : mailbox_->take()) {
    replies.array(3);
    if (next.what == notice::kind::message) {
      replies.bulk("message");
      replies.bulk(next.content->channel);
      replies.bulk(next.content->payload);
    } else {
      count_ = next.subscriptions;
      replies.bulk(next.what == notice::kind::subscribed ? "subscribe" : "unsubscribe");
      replies.bulk(next.content->channel);
      replies.integer(static_cast<std::int64_t>(count_));
    }
  }
}

}  // namespace control_plane::resp
