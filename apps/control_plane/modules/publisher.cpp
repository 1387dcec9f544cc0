#include "modules/publisher.hpp"

#include <fmt/core.h>

#include <string_view>

#include "modules/refusal.hpp"

namespace control_plane {
namespace {

notice confirmation(notice::kind what, const std::string& channel, std::size_t subscriptions) {
  return {what, std::make_shared<const publication>(publication{channel, {}}), subscriptions};
}

}  // namespace

void publisher::subscribe(const subscriber& who, const std::vector<std::string>& channels) {
  std::set<std::string>& own = channels_[who];
  std::set<std::string_view> added;
  for (const std::string& channel : channels) {
    refuse_if_longer("channel name", channel, max_channel_bytes);
    if (!own.contains(channel)) added.insert(channel);
  }
  if (own.size() + added.size() > max_subscriptions) {
    throw refusal{fmt::format("too many subscriptions: the limit is {} for each subscriber", max_subscriptions)};
  }

  for (const std::string& channel : channels) {
    own.insert(channel);
    audiences_[channel].insert(who);
    who->put(confirmation(notice::kind::subscribed, channel, own.size()));
  }
}

void publisher::unsubscribe(const subscriber& who, std::vector<std::string> channels) {
  std::set<std::string>& own = channels_[who];
  if (channels.empty()) channels.assign(own.begin(), own.end());
  for (const std::string& channel : channels) {
    if (own.erase(channel) > 0) leave_audience(who, channel);
    who->put(confirmation(notice::kind::unsubscribed, channel, own.size()));
  }
}

void publisher::forget(const subscriber& who) {
  for (const std::string& channel : channels_[who]) leave_audience(who, channel);
  channels_.erase(who);
}

std::size_t publisher::publish(std::string channel, std::string payload) {
  const auto audience = audiences_.find(channel);
  if (audience == audiences_.end()) return 0;

  const notice message{notice::kind::message,
                       std::make_shared<const publication>(publication{std::move(channel), std::move(payload)})};
  std::vector<subscriber> cut_off;
  for (const subscriber& who : audience->second) {
    if (!who->put(message)) cut_off.push_back(who);
  }
  const std::size_t reached = audience->second.size() - cut_off.size();
  for (const subscriber& who : cut_off) forget(who);
  return reached;
}

void publisher::leave_audience(const subscriber& who, const std::string& channel) {
  const auto audience = audiences_.find(channel);
  audience->second.erase(who);
  if (audience->second.empty()) audiences_.erase(audience);
}

}  // namespace control_plane
