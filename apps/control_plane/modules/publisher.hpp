#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "modules/mailbox.hpp"

namespace control_plane {

/// Delivers messages to the mailboxes that subscribed to their channel.
class publisher {
 public:
  using subscriber = std::shared_ptr<mailbox>;

  static constexpr std::size_t max_channel_bytes = 1024;
  static constexpr std::size_t max_subscriptions = 4096;

  /// Confirms each channel through the mailbox. Subscribes to all of them or, past a limit, to none.
  void subscribe(const subscriber& who, const std::vector<std::string>& channels);

  /// Confirms each channel through the mailbox. No channels means all that it has.
  void unsubscribe(const subscriber& who, std::vector<std::string> channels);

  /// Ends all the subscriptions of a subscriber that has left.
  void forget(const subscriber& who);

  /// Returns how many subscribers took the message.
  std::size_t publish(std::string channel, std::string payload);

 private:
  void leave_audience(const subscriber& who, const std::string& channel);

  std::unordered_map<std::string, std::unordered_set<subscriber>> audiences_;  // None is empty.
  std::unordered_map<subscriber, std::set<std::string>> channels_;
};

}  // namespace control_plane
