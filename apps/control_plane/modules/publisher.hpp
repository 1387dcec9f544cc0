#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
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
  struct membership {
    std::uint64_t serial;
    std::set<std::string> channels;
  };

  membership& membership_of(const subscriber& who);
  void leave_audience(const membership& who, const std::string& channel);

  /// None is empty. By serial and not by address, so that a simulation delivers in the same order each time.
  std::unordered_map<std::string, std::map<std::uint64_t, subscriber>> audiences_;
  std::unordered_map<subscriber, membership> members_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace control_plane
