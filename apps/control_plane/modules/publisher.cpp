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
  // A newcomer becomes a member only once nothing can refuse it, since `forget` need not follow a refusal.
  const auto known = members_.find(who);
  const bool is_member = known != members_.end();
  std::set<std::string_view> added;
  for (const std::string& channel : channels) {
    refuse_if_longer("channel name", channel, max_channel_bytes);
    if (!is_member || !known->second.channels.contains(channel)) added.insert(channel);
  }
  if ((is_member ? known->second.channels.size() : 0) + added.size() > max_subscriptions) {
    throw refusal{fmt::format("too many subscriptions: the limit is {} for each subscriber", max_subscriptions)};
  }

  membership& member = membership_of(who);
  std::set<std::string>& own = member.channels;
  for (const std::string& channel : channels) {
    own.insert(channel);
    audiences_[channel].emplace(member.serial, who);
    who->put(confirmation(notice::kind::subscribed, channel, own.size()));
  }
}

void publisher::unsubscribe(const subscriber& who, std::vector<std::string> channels) {
  membership& member = membership_of(who);
  std::set<std::string>& own = member.channels;
  if (channels.empty()) channels.assign(own.begin(), own.end());
  for (const std::string& channel : channels) {
    if (own.erase(channel) > 0) leave_audience(member, channel);
    who->put(confirmation(notice::kind::unsubscribed, channel, own.size()));
  }
}

void publisher::forget(const subscriber& who) {
  const membership& member = membership_of(who);
  for (const std::string& channel : member.channels) leave_audience(member, channel);
  members_.erase(who);
}

std::size_t publisher::publish(std::string channel, std::string payload) {
  const auto audience = audiences_.find(channel);
  if (audience == audiences_.end()) return 0;

  const notice message{notice::kind::message,
                       std::make_shared<const publication>(publication{std::move(channel), std::move(payload)})};
  std::vector<subscriber> cut_off;
  for (const auto& [serial, who] : audience->second) {
    if (!who->put(message)) cut_off.push_back(who);
  }
  const std::size_t reached = audience->second.size() - cut_off.size();
  for (const subscriber& who : cut_off) forget(who);
  return reached;
}

publisher::membership& publisher::membership_of(const subscriber& who) {
  return members_.try_emplace(who, membership{++last_serial_, {}}).first->second;
}

void publisher::leave_audience(const membership& who, const std::string& channel) {
  const auto audience = audiences_.find(channel);
  audience->second.erase(who.serial);
  if (audience->second.empty()) audiences_.erase(audience);
}

}  // namespace control_plane
